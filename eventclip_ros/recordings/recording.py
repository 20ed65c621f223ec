"""The one interface to everything that holds events."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from eventclip_ros.events.events import Chunk
from eventclip_ros.spec.errors import RecordingError, SettingError
from eventclip_ros.spec.sensor import Sensor

US_PER_UNIT = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}

Images = Callable[[], Iterator[tuple[int, NDArray[Any]]]]
"""Streams a conventional camera's pictures [H, W] or [H, W, C], each with its time in µs."""


@dataclass(frozen=True)
class ReadOptions:
    """What a file may not say itself."""

    sensor: Sensor | None = None
    topic: str | None = None
    time_unit: str | None = None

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
    images: Images = lambda: iter(())
    assumed_sensor: Sensor | None = None
    """Set if neither the file nor the user gave a size."""


class CutOffError(Exception):
    """Raised by a reader after all that is whole. The message says what is left over."""
