"""The one interface to everything that holds events."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from eventclip_ros.events.events import Chunk
from eventclip_ros.spec.sensor import Sensor


@dataclass(frozen=True)
class ReadOptions:
    """What a file may not say itself."""

    sensor: Sensor | None = None
    topic: str | None = None


@dataclass(frozen=True)
class Recording:
    """Each call of `chunks` streams the recording from its start."""

    path: Path
    format: str
    chunks: Callable[[], Iterator[Chunk]]
