"""Events as four columns, and the stretch of a stream that they come in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eventclip_ros.spec.sensor import Box, Sensor

Columns = tuple[NDArray[np.uint16], NDArray[np.uint16], NDArray[np.uint8], NDArray[np.int64]]
GAP_US = 500_000
"""Stamps and sensor time jitter, but only a silence, a loop or a reset moves them this far."""
_DTYPES = (np.uint16, np.uint16, np.uint8, np.int64)


# Neither class is frozen, which would cost a microsecond for each packet. Nothing changes them.
@dataclass(slots=True, eq=False)
class Events:
    """Pixel, polarity (1 for ON, 0 for OFF) and sensor time of each event, oldest first."""

    x: NDArray[np.uint16]
    y: NDArray[np.uint16]
    on: NDArray[np.uint8]
    t_us: NDArray[np.int64]

    @classmethod
    def of(cls, x: ArrayLike, y: ArrayLike, on: ArrayLike, t_us: ArrayLike) -> "Events":
        """From columns of any numeric type. Polarity may be boolean, 0/1 or ±1."""
        columns = (x, y, np.asarray(on) > 0, t_us)
        return cls(
            *(np.require(c, d, ["C", "A", "W"]) for c, d in zip(columns, _DTYPES, strict=True))
        )

    @classmethod
    def empty(cls, count: int = 0) -> "Events":
        """Room for `count` events, not filled in."""
        return cls(*(np.empty(count, dtype) for dtype in _DTYPES))  # type: ignore[arg-type]

    @classmethod
    def join(cls, parts: Sequence["Events"]) -> "Events":
        if len(parts) <= 1:
            return parts[0] if parts else cls.empty()
        by_column = zip(*(part.columns for part in parts), strict=True)
        return cls(*(np.concatenate(column) for column in by_column))

    @property
    def columns(self) -> Columns:
        return self.x, self.y, self.on, self.t_us

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: slice | NDArray[Any]) -> "Events":
        return Events(self.x[which], self.y[which], self.on[which], self.t_us[which])

    def shifted(self, by_us: int) -> "Events":
        return Events(self.x, self.y, self.on, self.t_us + by_us)

    def box(self) -> Box:
        """The smallest rectangle around the events."""
        if not len(self):
            return Box(0, 0, 1, 1)
        x, y = int(self.x.min()), int(self.y.min())
        return Box(x, y, int(self.x.max()) - x + 1, int(self.y.max()) - y + 1)

    def cropped(self, box: Box) -> "Events":
        """The events inside the rectangle, counted from its corner."""
        # Unsigned subtraction wraps, so one comparison tests both sides.
        x, y = self.x - np.uint16(box.x), self.y - np.uint16(box.y)
        return Events(x, y, self.on, self.t_us)[np.flatnonzero((x < box.width) & (y < box.height))]


@dataclass(slots=True)
class Chunk:
    """A decoded packet, or a part of a file. All its events lie on the sensor."""

    events: Events
    sensor: Sensor
    start_us: int
    end_us: int
    """Sensor time reached, which runs on past the last event while the scene is still."""
    stamp_ns: int
    """Host time of `start_us`."""
    frame_id: str = ""
    restarted: bool = False
    """Whether the stream begins afresh here: a driver restarted, or a bag looped."""

    @classmethod
    def of(cls, events: Events, sensor: Sensor) -> "Chunk":
        """For at least one event from a source that has no clock but the sensor's."""
        start_us = int(events.t_us[0])
        return cls(events, sensor, start_us, int(events.t_us[-1]), start_us * 1000)

    @property
    def end_ns(self) -> int:
        """Host time of `end_us`."""
        return self.stamp_ns + 1000 * (self.end_us - self.start_us)

    def between(self, start_us: int, end_us: int) -> "Chunk":
        """The part from one sensor time up to another."""
        t_us, first_us = self.events.t_us, max(start_us, self.start_us)
        return replace(
            self,
            events=self.events[(t_us >= start_us) & (t_us < end_us)],
            start_us=first_us,
            end_us=min(end_us, self.end_us),
            stamp_ns=self.stamp_ns + 1000 * (first_us - self.start_us),
        )

    def with_events(self, events: Events) -> "Chunk":
        """As `dataclasses.replace`, which is too slow for every packet."""
        return Chunk(
            events,
            self.sensor,
            self.start_us,
            self.end_us,
            self.stamp_ns,
            self.frame_id,
            self.restarted,
        )
