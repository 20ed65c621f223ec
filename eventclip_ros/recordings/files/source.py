"""What a file's reader provides, and the parts that binary formats share."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.recordings.recording import CutOffError, Pictures
from eventclip_ros.spec.sensor import Sensor

BLOCK = 1 << 18
"""Records read at a time."""


class Source(NamedTuple):
    """A file's events as they stand in it, not yet checked against a sensor."""

    format: str
    parts: Callable[[], Iterator[Events]]
    sensor: Sensor | None = None
    pictures: Pictures = lambda: iter(())
    assumed_unit: str | None = None
    """Set if neither the file nor the user gave one."""
    rectified: bool = False
    """Whether any number of events may lie off the sensor."""
    mirrored: str = ""
    """The axes, x or y, that count from the right or from the bottom."""


def read_header(path: Path, marker: bytes) -> tuple[list[str], int]:
    """The leading text lines that begin with `marker`, and the offset of the data after them."""
    lines, offset = [], 0
    with path.open("rb") as file:
        while (line := file.readline(1 << 20)).startswith(marker) and line.endswith(b"\n"):
            text = line[1:].decode(errors="replace").strip()
            if not text.replace("\t", " ").isprintable():  # Data can begin with the marker, too.
                break
            lines.append(text)
            offset += len(line)
            if text.lower() in ("end", "end of ascii header", "!end-header"):
                break
    return lines, offset


def read_records(path: Path, dtype: DTypeLike, offset: int = 0) -> Iterator[NDArray[Any]]:
    """Blocks of fixed-size records."""
    size = np.dtype(dtype).itemsize
    with path.open("rb") as file:
        file.seek(offset)
        while block := file.read(BLOCK * size):
            if len(block) >= size:
                yield np.frombuffer(block, dtype, len(block) // size)
            if rest := len(block) % size:
                raise CutOffError(f"the last {rest} bytes are part of a record")


class Unwrapper:
    """Extends a counter that wraps, from block to block."""

    def __init__(self, bits: int) -> None:
        self._period = 1 << bits
        self._last: int | None = None

    def __call__(self, counts: NDArray[Any]) -> NDArray[np.int64]:
        values = counts.astype(np.int64)
        if len(values):
            last = int(values[0]) if self._last is None else self._last
            steps = np.diff(values, prepend=last)
            values = last + np.cumsum(
                (steps + self._period // 2 & self._period - 1) - self._period // 2
            )
            self._last = int(values[-1])
        return values
