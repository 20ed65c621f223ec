"""The first stage: chunks of events in, a window at each tick out."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np

from eventclip_ros.events.clock import HostClock
from eventclip_ros.events.denoise import Denoiser, NoiseCounts
from eventclip_ros.events.events import GAP_US, Chunk, Events
from eventclip_ros.events.packets.decoder import compile_codecs
from eventclip_ros.events.slicing.by_tick import JITTER_US, TickSlicer
from eventclip_ros.frames.focus import polarity_structure
from eventclip_ros.frames.quality import judge
from eventclip_ros.frames.render import renderer_for
from eventclip_ros.pipeline.slicers import SceneSlicer, Slicer, slicer_for
from eventclip_ros.pipeline.window import Shown, Window
from eventclip_ros.spec.framing import MAX_WINDOW_EVENTS, Framing, Style
from eventclip_ros.spec.sensor import Box, Sensor
from eventclip_ros.spec.settings import WindowerSettings
from eventclip_ros.spec.status import Scene, WindowerStatus
from eventclip_ros.spec.tracks import Tracks
from eventclip_ros.support.errors import SettingError
from eventclip_ros.tracking.follower import Follower
from eventclip_ros.tracking.trail import STEP_US

# A packet that spans a long pause comes after it. Its first events are then no longer news.
_OLDEST_US = 2_000_000


class Tick(NamedTuple):
    """A moment on the grid of sensor time. Only a moving scene gives a window."""

    stamp_ns: int
    scene: Scene
    window: Window | None


def crop(chunk: Chunk, region: Box | None) -> Chunk:
    """The chunk as a sensor of the region's size would have sent it."""
    if region is None:
        return chunk
    width, height = chunk.sensor
    if region.x + region.width > width or region.y + region.height > height:
        raise SettingError(f"roi: {list(region)} does not lie within the {chunk.sensor} sensor")
    return replace(chunk, events=chunk.events.cropped(region), sensor=Sensor(*region[2:]))


class Windower:
    """Cuts and renders. Its output depends on the events alone, not on how they were packed."""

    def __init__(
        self,
        settings: WindowerSettings,
        framing: Framing,
        *,
        epoch: int = 0,
        of_packets: bool = False,
        on_tracks: Callable[[Tracks], None] | None = None,
    ) -> None:
        """With `of_packets`, chunks come when they are due, so ticks that they skip are too old.

        Under a framing for scenes, `on_tracks` gets the boxes 60 times a second.
        """
        self._on_tracks, self._frame_id, self._step_us = on_tracks, "", 0
        self._steps: TickSlicer | None = None
        self.follower = Follower(Sensor(1, 1))
        self._settings, self._of_packets = settings, of_packets
        self._whole_sensor: Sensor | None = None
        self._window_stamp_ns = self._end_us = 0
        self._sensor: Sensor | None = None
        self._slicer: Slicer
        self.framing = framing
        self.epoch = epoch
        self.windows = 0
        self.removed = NoiseCounts()

    def follow(self, framing: Framing) -> None:
        """Render for another model from now on."""
        if framing != self.framing:
            self.framing, self._sensor = framing, None

    def change(self, settings: WindowerSettings) -> None:
        """Begin afresh with another region of interest, unless it lies off the sensor."""
        if self._whole_sensor:
            crop(Chunk(Events.empty(), self._whole_sensor, 0, 0, 0), settings.region)
        self._settings, self._sensor = settings, None
        self.epoch += 1

    @property
    def view(self) -> Box:
        """The part of the sensor that is used."""
        return self._settings.region or Box(0, 0, *(self._whole_sensor or (1, 1)))

    def hear(self, tracks: Tracks) -> None:
        """The recognizer's result, unless it is of an earlier epoch."""
        if self._steps and tracks.epoch == self.epoch:
            self.follower.hear(tracks.tracks, tracks.t_us)

    def forget_tracks(self) -> None:
        """A new epoch makes the other stages forget theirs too."""
        if self._steps:
            self._steps, self._sensor, self.follower = None, None, Follower(Sensor(1, 1))
            self.epoch += 1

    def tracks(self, stamp_ns: int) -> Tracks:
        """In the whole sensor's pixels."""
        left, top, _, _ = self._settings.roi
        tracks = (
            t._replace(box=(t.box[0] + left, t.box[1] + top, *t.box[2:]))
            for t in self.follower.tracks()
        )
        return Tracks(
            epoch=self.epoch, tracks=tuple(tracks), stamp_ns=stamp_ns, frame_id=self._frame_id
        )

    def last_window(self) -> Window | None:
        """At the end of a recording, which need not lie on a tick."""
        if not self._steps:
            return None
        end_us, events = self._steps.rest()
        events = events[int(np.searchsorted(events.t_us, self._step_us)) :]
        if end_us - self._step_us > STEP_US / 2:
            self.follower.step(end_us, events)
        deque(self._slicer.ticks.push(Chunk(events, Sensor(1, 1), 0, 0, 0)), 0)
        return self._cut(*self._slicer.ticks.rest())[1]

    def spare_s(self) -> float:
        """Most of the time until the next tick. Boxes leave none."""
        if self._steps or not self._sensor or (tick_us := self._slicer.ticks.next_us) is None:
            return 0.0
        return 0.75 * (tick_us - self._end_us) / 1e6

    def status(self, scene: Scene, silent_s: float | None) -> WindowerStatus:
        return WindowerStatus(
            silent_s=silent_s,
            scene=scene,
            epoch=self.epoch,
            window_stamp_ns=self._window_stamp_ns,
            sensor=self._whole_sensor,
            region=self._settings.region,
        )

    def push(self, chunk: Chunk) -> Iterator[Tick]:
        """Raises SettingError at once if the chunk does not hold the region of interest."""
        self._whole_sensor = chunk.sensor
        return self._ticks(crop(chunk, self._settings.region))

    def _ticks(self, chunk: Chunk) -> Iterator[Tick]:
        if (
            chunk.restarted
            or chunk.sensor != self._sensor
            or self._slicer.ticks.is_far_past(chunk.start_us)
        ):
            self._begin(chunk.sensor)
            self._clock.observe(chunk.start_us, chunk.stamp_ns)
            self._end_us = chunk.start_us
        due_us = chunk.end_us - _OLDEST_US
        if chunk.start_us - self._end_us > GAP_US:
            due_us = max(due_us, chunk.start_us)
        self._end_us = chunk.end_us
        if self._denoiser:
            chunk = chunk.with_events(self._denoiser.filter(chunk.events))
        self._frame_id = chunk.frame_id
        for part in self._in_steps(chunk, self._steps, due_us) if self._steps else [chunk]:
            for tick_us, events in self._slicer.ticks.push(part):
                self._observe(chunk, tick_us)
                scene, window = self._cut(tick_us, events)
                if tick_us > due_us or not self._of_packets:
                    yield Tick(self._clock.stamp_ns(tick_us), "moving" if window else scene, window)
        self._clock.observe(chunk.start_us, chunk.stamp_ns)

    def _in_steps(self, chunk: Chunk, steps: TickSlicer, due_us: int) -> Iterator[Chunk]:
        """The boxes of each step go out before a window is cut, which takes longer."""
        for step_us, events in steps.push(chunk):
            self._observe(chunk, step_us)
            self.follower.step(step_us, events)
            self._step_us = step_us
            if self._on_tracks and (step_us > due_us or not self._of_packets):
                self._on_tracks(self.tracks(self._clock.stamp_ns(step_us)))
            yield replace(chunk, events=events, end_us=step_us + JITTER_US)

    def _observe(self, chunk: Chunk, t_us: int) -> None:
        if t_us > chunk.start_us:  # A time before a long gap keeps the offset that the clocks had.
            self._clock.observe(chunk.start_us, chunk.stamp_ns)

    def _cut(self, tick_us: int, events: Events) -> tuple[Scene, Window | None]:
        present = self._slicer.present(tick_us, events)
        flicker = self._denoiser.flicker_during(present) if self._denoiser else 0
        scene = judge(present, self._least_events, flicker)
        shown = self._slicer.show(tick_us, events, moving=scene == "moving")
        return scene, shown and self._window(shown)

    def _begin(self, sensor: Sensor) -> None:
        settings = self._settings
        self._slicer, self._steps = slicer_for(self.framing, settings, sensor), None
        if self.framing.scenes:
            self.follower, self._step_us = Follower(sensor), -(1 << 62)
            self._slicer = SceneSlicer(self.framing, settings, sensor, self.follower)
            self._steps = TickSlicer(tick_us=STEP_US, count=MAX_WINDOW_EVENTS, max_age_us=STEP_US)
        self._least_events = settings.least_events(self.framing, sensor)
        denoiser = Denoiser(
            sensor, support_us=settings.support_us(self.framing), counts=self.removed
        )
        self._denoiser = denoiser if self.framing.denoise else None
        self._clock = HostClock()
        self._sensor, self._window_stamp_ns = sensor, 0
        self.epoch += 1

    def _window(self, shown: Shown) -> Window:
        then, last = map(self.follower.boxes_at, (shown.t_middle_us, shown.t_last_us))
        self.windows += 1
        self._window_stamp_ns = self._clock.stamp_ns(shown.t_last_us)
        return Window(
            **shown._asdict(),
            framing=self.framing.hash,
            epoch=self.epoch,
            number=self.windows,
            stamp_ns=self._window_stamp_ns,
            frame_id=self._frame_id,
            followed=[(id_, box, last[id_]) for id_, box in then.items()],
        )


def compile_kernels() -> None:
    """Compile or load every kernel of this stage, so that no packet waits for Numba."""
    compile_codecs()
    # A busy patch in a larger view, which takes every branch of the focus.
    n = np.arange(10_000)
    patch = Chunk.of(
        Events.of(np.where(n, n % 19, 99), np.where(n, n % 17, 99), n, n), Sensor(100, 100)
    )
    for style in get_args(Style):
        renderer_for(Framing(style=style, histogram=True)).views(patch.events, patch.sensor)
    list(Windower(WindowerSettings(), Framing()).push(patch))
    judge(patch.events, 1)
    follower = Follower(patch.sensor)
    for step in range(9):
        follower.step(step, patch.events)
    follower.speed()
    polarity_structure(patch.events)
