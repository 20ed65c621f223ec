"""How a framing's events are sliced, live and in a whole recording: into windows, or into clips."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from eventclip_ros.events.events import Events
from eventclip_ros.events.slicing.by_count import slice_by_count
from eventclip_ros.events.slicing.by_tick import TickSlicer
from eventclip_ros.events.slicing.by_time import slice_by_time
from eventclip_ros.frames.change import last_change_us
from eventclip_ros.frames.clip import render_slice
from eventclip_ros.frames.focus import events_above_noise
from eventclip_ros.frames.render import renderer_for
from eventclip_ros.frames.scene import SIDE, render_scene
from eventclip_ros.frames.view import Planes, View
from eventclip_ros.pipeline.window import Shown
from eventclip_ros.spec.framing import MAX_WINDOW_EVENTS, PRESENT_S, Clip, Framing
from eventclip_ros.spec.sensor import Box, Sensor
from eventclip_ros.spec.settings import WindowerSettings
from eventclip_ros.tracking.follower import Follower
from eventclip_ros.tracking.trail import STEP_US

# Of the events that a tick adds to a window on average, the share that it must add.
_NEWS_SHARE = 0.25
# In the pixels of the bins. The reconstruction was trained on 2 to 24.
_TRAVEL = 11


class Slicer(Protocol):
    """What the windower asks at each tick, and `cut_sample` of a whole recording."""

    ticks: TickSlicer

    def present(self, tick_us: int, events: Events) -> Events: ...
    def show(self, tick_us: int, events: Events, *, moving: bool) -> Shown | None: ...
    def slice_whole(self, parts: Iterable[Events]) -> list[Events]: ...
    def sensor_shown(self, extent: Sensor) -> Sensor: ...


class WindowSlicer:
    """A window holds the newest events, up to a number and an age."""

    def __init__(self, framing: Framing, settings: WindowerSettings, sensor: Sensor) -> None:
        self._renderer, self._sensor, self._most = (
            renderer_for(framing),
            sensor,
            framing.max_windows,
        )
        self._count = settings.window_events(framing, sensor)
        tick_us = round(1e6 / settings.rate_hz)
        chosen_s = settings.duration_s or settings.max_age_s
        max_age_us = round(1e6 * (chosen_s or framing.max_age_s or PRESENT_S))
        self._present_us = max_age_us if chosen_s else min(max_age_us, round(1e6 * PRESENT_S))
        self._whole_age_us = round(1e6 * framing.max_age_s) if framing.max_age_s else None
        count = MAX_WINDOW_EVENTS if settings.duration_s else self._count
        self.ticks = TickSlicer(tick_us=tick_us, count=count, max_age_us=max_age_us)
        self._least_news = _NEWS_SHARE * min(tick_us / self._present_us, 1)
        self._shown_us: int | None = None
        self._since_us, self._scene, self._turn = -(1 << 62), 0, -1

    def present(self, tick_us: int, events: Events) -> Events:
        """Those that say whether anything moves. Older ones only fill the window."""
        return events[int(np.searchsorted(events.t_us, tick_us - self._present_us)) :]

    def show(self, tick_us: int, events: Events, *, moving: bool) -> Shown | None:
        """Where a window has several views, they take turns, so that it costs one encoder pass."""
        present = self.present(tick_us, events)
        if not moving:
            self._begin_scene(tick_us - self._present_us)
        if not (moving and self._is_news(present)):
            return None
        events = events[int(np.searchsorted(events.t_us, self._since_us)) :]
        if len(events) > len(present) and (change_us := last_change_us(events)):
            self._begin_scene(change_us)
            events = events[int(np.searchsorted(events.t_us, change_us)) :]
        self._shown_us, self._turn = int(events.t_us[-1]), self._turn + 1
        events, view = self._render(events)
        first_us, middle_us = int(events.t_us[0]), int(events.t_us[len(events) // 2])
        return Shown(view, len(events), first_us, self._shown_us, self._scene, middle_us)

    def _render(self, events: Events) -> tuple[Events, View]:
        views = self._renderer.views(events, self._sensor)
        return events, views[self._turn % len(views)]

    def _begin_scene(self, t_us: int) -> None:
        self._since_us, self._scene, self._turn = max(t_us, self._since_us), self._scene + 1, -1

    def slice_whole(self, parts: Iterable[Events]) -> list[Events]:
        return slice_by_count(
            parts, count=self._count, most=self._most, max_age_us=self._whole_age_us
        )

    def sensor_shown(self, extent: Sensor) -> Sensor:
        """For a recording whose sensor was guessed from the extent of its events."""
        return self._sensor

    def _is_news(self, events: Events) -> bool:
        """Whether more than noise came since the last window. A burst must not confirm itself."""
        if self._shown_us is None or events.t_us[0] > self._shown_us:
            return True
        shown = events[: int(np.searchsorted(events.t_us, self._shown_us, "right"))]
        return events_above_noise(shown) < (1 - self._least_news) * events_above_noise(events)


class SceneSlicer(WindowSlicer):
    """The whole view, over as much time as its edges need to travel some way."""

    def __init__(
        self, framing: Framing, settings: WindowerSettings, sensor: Sensor, follower: Follower
    ) -> None:
        super().__init__(framing, settings, sensor)
        self._follower, self._is_set = follower, settings.duration_s or settings.events_per_window

    def _render(self, events: Events) -> tuple[Events, View]:
        if not self._is_set and (speed := self._follower.speed()):
            span_us = STEP_US * _TRAVEL * max(max(self._sensor) / SIDE, 1) / speed
            events = events[int(np.searchsorted(events.t_us, events.t_us[-1] - round(span_us))) :]
        return render_scene(events, self._sensor)


class _Slice(NamedTuple):
    planes: Planes
    events: int
    moving: bool


class ClipSlicer:
    """The clips of folders of format 2, which span a fixed time. Each slice is rendered once."""

    def __init__(self, clip: Clip, most: int, rate_hz: float, sensor: Sensor) -> None:
        self._sensor, self._most, self._span_us = sensor, most, clip.frames * clip.slice_us
        self._stride = max(round(clip.slice_us * rate_hz / 1e6), 1)
        tick_us = max(clip.slice_us // self._stride, 1)
        self.ticks = TickSlicer(tick_us=tick_us, count=MAX_WINDOW_EVENTS, max_age_us=clip.slice_us)
        length = (clip.frames - 1) * self._stride + 1
        self._slices = deque(
            [_Slice(render_slice(Events.empty(), Box(0, 0, *sensor)), 0, False)] * length, length
        )

    def present(self, tick_us: int, events: Events) -> Events:
        return events

    def show(self, tick_us: int, events: Events, *, moving: bool) -> Shown | None:
        """The clip that ends with this slice, if anything moved in it."""
        self._slices.append(
            _Slice(render_slice(events, Box(0, 0, *self._sensor)), len(events), moving)
        )
        if not any(each.moving for each in self._slices):
            return None
        planes, counts, _ = zip(*list(self._slices)[:: self._stride], strict=True)
        view = View("clip", np.stack(planes), Box(0, 0, *self._sensor), self._sensor)
        return Shown(view, sum(counts), tick_us - self._span_us, tick_us)

    def slice_whole(self, parts: Iterable[Events]) -> list[Events]:
        return slice_by_time(parts, span_us=self._span_us, most=self._most)

    def sensor_shown(self, extent: Sensor) -> Sensor:
        """A clip shows the whole view, of which noise tells more than a guess does."""
        return extent


def slicer_for(framing: Framing, settings: WindowerSettings, sensor: Sensor) -> Slicer:
    if framing.clip and framing.finds_actions:
        from eventclip_ros.pipeline.actions import ActionSlicer  # SciPy takes long to import.

        return ActionSlicer(framing.clip, framing.max_windows, sensor)
    if framing.clip:
        return ClipSlicer(framing.clip, framing.max_windows, settings.rate_hz, sensor)
    return WindowSlicer(framing, settings, sensor)
