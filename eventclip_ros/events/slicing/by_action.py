"""Finds each action in time, and its actor in space, as soon as it has ended."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from eventclip_ros.events.events import Events
from eventclip_ros.spec.sensor import Box, Sensor

_MOST_STEP_US, _QUIET_US, _CONTEXT_US, _ECHO_US = 100_000, 300_000, 2_000_000, 1_500_000
_MOST_CELLS = 40
_MOST_EVENTS = 4_000_000
# An action rises above this share of its peak. A peak below so many times the floor is no burst.
_ACTIVE, _DISTINCT = 0.2, 2.5
_MOVING = 0.05
# Of the usual span, the time after which an action is cut off, and the least that is one.
_SLOWEST, _BRIEFEST = 1.25, 0.1
_ACTOR = 0.12
_MARGIN = 0.05
# The first and the last step are partly noise. This share of the events goes at each end.
_FRINGE = 0.01


class Action(NamedTuple):
    """The actor's events, and a measure of how much it did."""

    events: Events
    strength: float


class _Step(NamedTuple):
    events: Events
    cells: NDArray[np.float32]
    moving: bool


class ActionFinder:
    """Takes the events step by step. What a place shows most of the time is its background."""

    def __init__(self, span_us: int, sensor: Sensor, *, in_bursts: bool) -> None:
        """Unless they come `in_bursts`, actions fill the view, and last as long as it moves."""
        self._in_bursts = in_bursts
        self.step_us = min(_MOST_STEP_US, span_us // 10)
        self._span, self._sensor = round(_SLOWEST * span_us / self.step_us), sensor
        self._quiet = max(round(min(_QUIET_US, span_us / 2) / self.step_us), 1)
        self._cell = -(-max(sensor) // _MOST_CELLS) if max(sensor) > 128 else 4
        self._steps: deque[_Step] = deque(
            maxlen=self._span + min(_CONTEXT_US // self.step_us, 2 * self._span)
        )
        self._fresh = 0
        """How many of the last steps belong to no action yet."""

    def recent(self, span_us: int) -> list[Events]:
        return [step.events for step in self._steps][-max(span_us // self.step_us, 1) :]

    def push(self, events: Events, *, moving: bool) -> Action | None:
        """The action that this step shows to have ended, or to have reached the span."""
        rows, columns = (-(-side // self._cell) for side in self._sensor[::-1])
        every = len(events) * self._span // _MOST_EVENTS + 1
        events = events[np.arange(0, len(events), every)] if every > 1 else events
        cells = (events.y // self._cell).astype(np.intp) * columns + events.x // self._cell
        counts = every * np.bincount(cells, minlength=rows * columns).reshape(rows, columns)
        self._steps.append(_Step(events, ndimage.gaussian_filter(counts.astype("f4"), 0.7), moving))
        self._fresh = min(self._fresh + 1, len(self._steps))
        return self._find(ended=False)

    def close(self) -> Action | None:
        """The action that was going on when the recording ended."""
        return self._find(ended=True)

    def _find(self, *, ended: bool) -> Action | None:
        steps, first = list(self._steps), len(self._steps) - self._fresh
        if not any(step.moving for step in steps[first:]):
            return None
        cells = np.stack([step.cells for step in steps])
        background = np.partition(cells, len(cells) // 4, 0)[len(cells) // 4]
        excess = (cells - 1.5 * background * self._in_bursts - self._cell**2 / 16).clip(0)
        rates = excess.sum((1, 2))
        rates = ndimage.gaussian_filter1d(rates, 0.7) if self._in_bursts else rates
        floor, peak = np.quantile(rates, 0.25), first + int(rates[first:].argmax())
        # What follows an action must rise higher, since people settle after one.
        height = max(rates[peak], rates[max(peak - _ECHO_US // self.step_us, 0) : peak + 1].max())
        least = floor + _ACTIVE * (height - floor) if height > _DISTINCT * floor else -1
        least = least if self._in_bursts else _MOVING * height
        active = first + np.flatnonzero(rates[first:] > least)
        runs = np.split(active, np.flatnonzero(np.diff(active) > self._quiet) + 1)
        if not len(run := next((own for own in runs if peak in own), active[:0])):
            return None
        start, end = int(run[0]), int(run[-1]) + 1
        if not (ended or len(steps) - end >= self._quiet or end - start >= self._span):
            return None
        self._fresh = len(steps) - end
        is_brief = end - start <= _BRIEFEST * self._span and start > 0
        if is_brief or not any(step.moving for step in steps[start:]):
            return None
        events = Events.join([step.events for step in steps[start:end]])
        activity = np.sqrt(excess[start:end]).sum(0)
        box = self._actor(activity) if self._in_bursts else Box(0, 0, *self._sensor)
        inside = events.cropped(box)
        inside = inside[(fringe := int(_FRINGE * len(inside))) : len(inside) - fringe]
        own = Events(
            inside.x + np.uint16(box.x), inside.y + np.uint16(box.y), inside.on, inside.t_us
        )
        strength = float(((rates[start:end] - max(least, 0)).clip(0) ** 1.5).sum())
        return Action(own, strength) if len(own) else None

    def _actor(self, activity: NDArray[np.float32]) -> Box:
        """Of patches that lie apart, as two people do, the busiest."""
        activity = ndimage.gaussian_filter(activity, 0.5)
        if not activity.any():
            return Box(0, 0, *self._sensor)
        busy = activity > _ACTOR * activity.max()
        patches, _ = ndimage.label(ndimage.binary_dilation(busy, iterations=1))
        activity = activity * busy
        activity *= patches == np.bincount(patches.ravel(), activity.ravel()).argmax()
        spans = []
        for axis, side in enumerate(self._sensor):
            total = np.r_[0, activity.sum(axis).cumsum()] / activity.sum()
            low, high = self._cell * np.interp([0.01, 0.99], total, np.arange(len(total)))
            margin = _MARGIN * (high - low)
            spans.append((max(round(low - margin), 0), min(round(high + margin), side)))
        (left, right), (top, bottom) = spans
        return Box(left, top, right - left, bottom - top)
