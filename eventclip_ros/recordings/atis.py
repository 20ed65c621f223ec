"""ATIS `.bin`, as in N-Caltech101 and N-MNIST: five bytes an event."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from eventclip_ros.events.events import Events

_OVERFLOW_ROW = 240
_OVERFLOW_US = 1 << 13


def read_atis(path: Path) -> Iterator[Events]:
    offset_us = 0
    with path.open("rb") as file:
        while len(block := file.read(5 << 18)) >= 5:
            x, y, high, middle, low = (
                np.frombuffer(block, np.uint8, len(block) // 5 * 5).reshape(-1, 5).T
            )
            t_us = (high & 0x7F).astype(np.int64) << 16 | middle.astype(np.int64) << 8 | low
            overflow = y == _OVERFLOW_ROW
            t_us += offset_us + _OVERFLOW_US * np.cumsum(overflow)
            offset_us += _OVERFLOW_US * int(overflow.sum())
            yield Events.of(x, y, high >> 7, t_us)[~overflow]
