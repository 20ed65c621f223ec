"""What a recording holds, before any filter."""

from dataclasses import dataclass

import numpy as np

from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.errors import RecordingError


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


def summarise(recording: Recording) -> Summary:
    first = last = None
    count = on = sum_x = sum_y = 0
    for chunk in recording.chunks():
        if len(events := chunk.events):
            first, last = first or chunk, chunk
            count += len(events)
            on += int(np.count_nonzero(events.on))
            sum_x += int(events.x.sum(dtype=np.int64))
            sum_y += int(events.y.sum(dtype=np.int64))
    if first is None or last is None:
        raise RecordingError(f"{recording.path} holds no events")
    times_us = int(first.events.t_us[0]), int(last.events.t_us[-1])
    return Summary(recording.format, *first.sensor, count, on, *times_us, sum_x, sum_y)
