"""Clips of a running stream. Each is whole, however many the recognizer skips."""

from collections import deque
from typing import NamedTuple

import numpy as np

from eventclip_ros.events.events import Events
from eventclip_ros.frames.clip import render_slice
from eventclip_ros.frames.render import Planes
from eventclip_ros.spec.framing import Clip
from eventclip_ros.spec.sensor import Sensor


class _Slice(NamedTuple):
    planes: Planes
    events: int
    moving: bool


class ClipRecorder:
    """Renders the slice that ends at each tick, once, and keeps those that later clips need."""

    def __init__(self, clip: Clip, sensor: Sensor, rate_hz: float) -> None:
        self._sensor, self._stride = sensor, max(round(clip.slice_us * rate_hz / 1e6), 1)
        self.tick_us = max(clip.slice_us // self._stride, 1)
        self.span_us = clip.frames * clip.slice_us
        blank = _Slice(render_slice(Events.empty(), sensor), 0, False)
        length = (clip.frames - 1) * self._stride + 1
        self._slices = deque([blank] * length, length)

    def add(self, events: Events, *, moving: bool) -> tuple[Planes, int] | None:
        """The clip that ends with this slice, and its number of events, if anything moved in it."""
        self._slices.append(_Slice(render_slice(events, self._sensor), len(events), moving))
        if not any(each.moving for each in self._slices):
            return None
        chosen = list(self._slices)[:: self._stride]
        return np.concatenate([each.planes for each in chosen]), sum(each.events for each in chosen)
