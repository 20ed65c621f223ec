"""What a recording holds, before any filter."""

import itertools
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from eventclip_ros.recordings.recording import Recording
from eventclip_ros.support.errors import RecordingError


@dataclass(frozen=True)
class Summary:
    """The sums of the coordinates serve as checksums, to compare with another decoder."""

    format: str
    width: int
    height: int
    events: int
    on_events: int
    t_first_us: int
    t_last_us: int
    sum_x: int
    sum_y: int
    images: int


def summarise(recording: Recording) -> Summary:
    chunks = (chunk for chunk in recording.chunks() if len(chunk.events))
    first = next(chunks)
    count = on = sum_x = sum_y = 0
    for chunk in itertools.chain([first], chunks):
        events = chunk.events
        count += len(events)
        on += int(np.count_nonzero(events.on))
        sum_x += int(events.x.sum(dtype=np.int64))
        sum_y += int(events.y.sum(dtype=np.int64))
    times_us = int(first.events.t_us[0]), int(events.t_us[-1])
    images = 0
    with suppress(RecordingError):  # A bag may have several cameras.
        images = sum(1 for _ in recording.pictures())
    return Summary(recording.format, *first.sensor, count, on, *times_us, sum_x, sum_y, images)
