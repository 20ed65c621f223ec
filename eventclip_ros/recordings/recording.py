"""The one interface to everything that holds events."""

import itertools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from eventclip_ros.events.events import Chunk
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import RecordingError, SettingError

US_PER_UNIT = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}


class Picture(NamedTuple):
    """A conventional camera's picture, which is decoded only if it is wanted."""

    stamp_ns: int
    """On its camera's clock."""
    arrived_ns: int
    """In a recording, on the clock of the chunks' stamps."""
    pixels: Callable[[], NDArray[Any]]
    """[H, W], or [H, W, C] in RGB order, of 8 or 16 bits."""


Pictures = Callable[[], Iterator[Picture]]


@dataclass(frozen=True)
class ReadOptions:
    """What a file may not say itself."""

    sensor: Sensor | None = None
    topic: str | None = None
    time_unit: str | None = None
    rgb_topic: str | None = None

    def __post_init__(self) -> None:
        if self.time_unit not in (None, *US_PER_UNIT):
            raise SettingError(f"time-unit: {self.time_unit!r} is none of {', '.join(US_PER_UNIT)}")

    def choose_topic(self, topics: Collection[str]) -> str:
        """The one event topic that is meant."""
        matching = [
            t for t in topics if self.topic is None or self.topic.strip("/") == t.strip("/")
        ]
        if len(matching) == 1:
            return matching[0]
        problem = f"no event topic {self.topic}" if self.topic else "several event topics"
        raise RecordingError(f"it has {problem}.\nGive --topic one of: {', '.join(sorted(topics))}")


@dataclass(frozen=True)
class Recording:
    """Each call of `chunks` streams the recording from its start."""

    path: Path
    format: str
    chunks: Callable[[], Iterator[Chunk]]
    lead_ns: Callable[[], int] = lambda: 0
    """How long a bag had been recording other topics when its first packet came."""
    pictures: Pictures = lambda: iter(())
    assumed_sensor: Sensor | None = None
    """Set if neither the file nor the user gave a size."""
    assumed_unit: str | None = None
    """Likewise, for the unit of time."""
    of_packets: bool = False
    """Whether the chunks are a driver's packets, so that a gap between them is its silence."""

    def between(self, start_s: float, end_s: float | None) -> "Recording":
        """The part between two times, in seconds from the recording's start."""
        if not start_s and end_s is None:
            return self
        if end_s is not None and end_s <= start_s:
            raise SettingError(f"end: {end_s:g} s is not after the start, {start_s:g} s")
        origin_ns = next(self.chunks()).stamp_ns - self.lead_ns()
        start_ns, end_ns = (origin_ns + round(1e9 * min(t, 1e9)) for t in (start_s, end_s or 1e9))

        def chunks() -> Iterator[Chunk]:
            found, last_ns = False, origin_ns
            for chunk in itertools.takewhile(lambda chunk: chunk.stamp_ns < end_ns, self.chunks()):
                if (last_ns := chunk.end_ns) >= start_ns:
                    from_us, to_us = (
                        chunk.start_us + (t - chunk.stamp_ns) // 1000 for t in (start_ns, end_ns)
                    )
                    part = chunk.between(from_us, to_us)
                    found |= len(part.events) > 0
                    yield part
            if not found:
                length = f"{(last_ns - origin_ns) / 1e9:.3f} s"
                raise RecordingError(
                    f"{self.path} has no events in that time: the last before it is at {length}"
                )

        def pictures() -> Iterator[Picture]:
            return (
                picture for picture in self.pictures() if start_ns <= picture.arrived_ns < end_ns
            )

        def lead_ns() -> int:
            """Times still count from the whole recording's start."""
            return next(chunks()).stamp_ns - origin_ns

        return replace(self, chunks=chunks, pictures=pictures, lead_ns=lead_ns)

    def during(self, start_us: int, end_us: int) -> "Recording":
        """The events from one sensor time up to another."""

        def chunks() -> Iterator[Chunk]:
            found = False
            for chunk in itertools.takewhile(lambda chunk: chunk.start_us < end_us, self.chunks()):
                t_us = chunk.events.t_us
                if len(inside := chunk.events[(t_us >= start_us) & (t_us < end_us)]):
                    found = True
                    yield Chunk.of(inside, chunk.sensor)
            if not found:
                raise RecordingError(f"{self.path} has no events from {start_us} to {end_us} µs")

        return replace(self, chunks=chunks)


class CutOffError(Exception):
    """Raised by a reader after all that is whole. The message says what is left over."""
