"""ATIS `.bin`, as in N-Caltech101 and N-MNIST: five bytes an event."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from eventclip_ros.events.events import Events
from eventclip_ros.recordings.files.columns import mostly_rising
from eventclip_ros.recordings.files.source import Source, read_records
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.support.errors import RecordingError

_RECORD = np.dtype([("x", "u1"), ("y", "u1"), ("high", "u1"), ("low", ">u2")])
_OVERFLOW_ROW = 240
_OVERFLOW_US = 1 << 13
_NOT_ATIS = (
    "read as ATIS, its times do not rise, so it is another kind of .bin.\n"
    "Prophesee's words need their .raw header. Export CeleX's .bin as CSV with its SDK."
)


def open_atis(path: Path, _options: ReadOptions) -> Source:
    def parts() -> Iterator[Events]:
        offset_us = 0
        for block in read_records(path, _RECORD):
            t_us = offset_us + ((block["high"] & 0x7F).astype(np.int64) << 16 | block["low"])
            events = Events.of(block["x"], block["y"], block["high"] >> 7, t_us)
            if (overflow := block["y"] == _OVERFLOW_ROW).any():
                events.t_us[:] += _OVERFLOW_US * np.cumsum(overflow)
                offset_us += _OVERFLOW_US * int(overflow.sum())
                events = events[~overflow]
            if not mostly_rising(events.t_us) or (len(events) > 999 and not np.ptp(events.t_us)):
                raise RecordingError(_NOT_ATIS)
            yield events

    return Source("ATIS", parts)
