"""Slices a stream, or a whole recording, into actions."""

import heapq
from collections.abc import Iterable, Iterator

from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.events.slicing.by_action import Action, ActionFinder
from eventclip_ros.events.slicing.by_tick import TickSlicer
from eventclip_ros.frames.action import render_action
from eventclip_ros.pipeline.window import Shown
from eventclip_ros.spec.framing import MAX_WINDOW_EVENTS, PRESENT_S, Clip
from eventclip_ros.spec.sensor import Sensor

# Of a labelled recording's strongest action, the share that another has if it is a repetition.
_REPEATED = 0.6


class ActionSlicer:
    """Gives one clip for each action."""

    def __init__(self, clip: Clip, most: int, sensor: Sensor) -> None:
        self._clip, self._most, self._sensor = clip, most, sensor
        self._finder = ActionFinder(round(1e6 * clip.span_s), sensor, in_bursts=clip.cut == "actor")
        step_us = self._finder.step_us
        self.ticks = TickSlicer(tick_us=step_us, count=MAX_WINDOW_EVENTS, max_age_us=step_us)

    def present(self, tick_us: int, events: Events) -> Events:
        return Events.join(
            [*self._finder.recent(round(1e6 * PRESENT_S) - self._finder.step_us), events]
        )

    def show(self, tick_us: int, events: Events, *, moving: bool) -> Shown | None:
        if not (action := self._finder.push(events, moving=moving)):
            return None
        own = action.events
        view = render_action(own, self._sensor, self._clip.frames)
        return Shown(view, len(own), int(own.t_us[0]), int(own.t_us[-1]), scene=tick_us)

    def slice_whole(self, parts: Iterable[Events]) -> list[Events]:
        return meant(self.strongest(parts, self._most))

    def strongest(self, parts: Iterable[Events], most: int) -> list[Action]:
        return heapq.nlargest(most, filter(None, self._actions(parts)), lambda own: own.strength)

    def sensor_shown(self, extent: Sensor) -> Sensor:
        return self._sensor

    def _actions(self, parts: Iterable[Events]) -> Iterator[Action | None]:
        for part in filter(len, parts):
            for _, events in self.ticks.push(Chunk.of(part, self._sensor)):
                yield self._finder.push(events, moving=len(events) > 0)
        if len(rest := self.ticks.unfinished()):
            yield self._finder.push(rest, moving=True)
        yield self._finder.close()


def meant(actions: list[Action]) -> list[Events]:
    """Of a labelled recording's actions, the strongest first, those that its label is for."""
    return [own.events for own in actions if own.strength >= _REPEATED * actions[0].strength]
