"""The first stage: chunks of events in, a window at each tick out."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np

from eventclip_ros.events.clock import HostClock
from eventclip_ros.events.decoder import compile_codecs
from eventclip_ros.events.denoise import Denoiser, NoiseCounts
from eventclip_ros.events.events import GAP_US, Chunk, Events
from eventclip_ros.events.ticks import TickCutter
from eventclip_ros.frames.focus import events_above_noise, polarity_structure
from eventclip_ros.frames.quality import judge
from eventclip_ros.frames.render import Planes, render_views
from eventclip_ros.pipeline.clips import ClipRecorder
from eventclip_ros.pipeline.window import Window
from eventclip_ros.spec.errors import SettingError
from eventclip_ros.spec.framing import MAX_WINDOW_EVENTS, Framing, Style
from eventclip_ros.spec.sensor import Box, Sensor
from eventclip_ros.spec.settings import WindowerSettings
from eventclip_ros.spec.status import Scene, WindowerStatus

# A packet that spans a long pause comes after it. Its first events are then no longer news.
_OLDEST_US = 2_000_000
# Of the events that a tick adds to a window on average, those that it must add.
_NEWS_SHARE = 0.25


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
    ) -> None:
        """With `of_packets`, chunks come when they are due, so ticks that they skip are too old."""
        self._settings, self._of_packets = settings, of_packets
        self._whole_sensor: Sensor | None = None
        self._window_stamp_ns = 0
        self._sensor: Sensor | None = None
        self._cutter: TickCutter
        self._clips: ClipRecorder | None = None
        self._turn = 0
        self.framing = framing
        self.epoch = epoch
        self.windows = 0
        self.removed = NoiseCounts()

    def follow(self, framing: Framing) -> None:
        """Render for another model from now on."""
        if framing != self.framing:
            self.framing, self._sensor = framing, None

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
            or self._cutter.is_far_past(chunk.start_us)
        ):
            self._begin(chunk.sensor)
            self._clock.observe(chunk.start_us, chunk.stamp_ns)
            self._end_us = chunk.start_us
        due_us = max(
            chunk.end_us - _OLDEST_US,
            chunk.start_us if chunk.start_us - self._end_us > GAP_US else -math.inf,
        )
        self._end_us = chunk.end_us
        if self._denoiser:
            chunk = chunk.with_events(self._denoiser.filter(chunk.events))
        for tick_us, events in self._cutter.push(chunk):
            # A tick from before a long gap keeps the offset that the clocks had then.
            if tick_us > chunk.start_us:
                self._clock.observe(chunk.start_us, chunk.stamp_ns)
            flicker = self._denoiser.flicker_during(events) if self._denoiser else 0
            scene = judge(events, self._least_events, flicker)
            if self._clips:
                window = self._clip(self._clips, tick_us, events, scene, chunk)
            else:
                is_news = scene == "moving" and self._is_news(events)
                window = self._render(events, chunk) if is_news else None
            if tick_us > due_us or not self._of_packets:
                yield Tick(self._clock.stamp_ns(tick_us), "moving" if window else scene, window)
        self._clock.observe(chunk.start_us, chunk.stamp_ns)

    def _begin(self, sensor: Sensor) -> None:
        settings = self._settings
        count = settings.window_events(self.framing, sensor)
        if settings.duration_s:
            count = MAX_WINDOW_EVENTS
        tick_us = round(1e6 / settings.rate_hz)
        max_age_us, self._clips = round(1e6 * (settings.duration_s or settings.max_age_s)), None
        if clip := self.framing.clip:
            self._clips = ClipRecorder(clip, sensor, settings.rate_hz)
            tick_us, count, max_age_us = self._clips.tick_us, MAX_WINDOW_EVENTS, clip.slice_us
        self._cutter = TickCutter(tick_us=tick_us, count=count, max_age_us=max_age_us)
        self._least_events = settings.least_events(self.framing, sensor)
        denoiser = Denoiser(sensor, support_us=settings.support_us, counts=self.removed)
        self._denoiser = denoiser if self.framing.denoise else None
        self._clock = HostClock()
        self._sensor, self._turn, self._window_stamp_ns = sensor, -1, 0
        self._shown_us: int | None = None
        self._least_news = _NEWS_SHARE * min(tick_us / max_age_us, 1)
        self.epoch += 1

    def _is_news(self, events: Events) -> bool:
        """Whether more than noise came since the last window. A burst must not confirm itself."""
        if self._shown_us is None or events.t_us[0] > self._shown_us:
            return True
        shown = events[: int(np.searchsorted(events.t_us, self._shown_us, "right"))]
        return events_above_noise(shown) < (1 - self._least_news) * events_above_noise(events)

    def _render(self, events: Events, chunk: Chunk) -> Window:
        views, self._turn = render_views(events, chunk.sensor, self.framing), self._turn + 1
        planes = views[self._turn % len(views)]  # In turns, so a window costs one encoder pass.
        return self._window(planes, len(events), int(events.t_us[0]), int(events.t_us[-1]), chunk)

    def _clip(
        self, clips: ClipRecorder, tick_us: int, events: Events, scene: Scene, chunk: Chunk
    ) -> Window | None:
        made = clips.add(events, moving=scene == "moving")
        return made and self._window(*made, tick_us - clips.span_us, tick_us, chunk)

    def _window(
        self, planes: Planes, events: int, t_first_us: int, t_last_us: int, chunk: Chunk
    ) -> Window:
        self.windows += 1
        self._shown_us, self._window_stamp_ns = t_last_us, self._clock.stamp_ns(t_last_us)
        return Window(
            planes=planes,
            framing=self.framing.hash,
            epoch=self.epoch,
            number=self.windows,
            events=events,
            t_first_us=t_first_us,
            t_last_us=t_last_us,
            stamp_ns=self._window_stamp_ns,
            frame_id=chunk.frame_id,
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
        render_views(patch.events, patch.sensor, Framing(style=style, histogram=True))
    list(Windower(WindowerSettings(), Framing()).push(patch))
    judge(patch.events, 1)
    polarity_structure(patch.events)
