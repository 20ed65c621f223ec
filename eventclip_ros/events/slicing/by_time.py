"""Clips of a whole recording: consecutive spans of time."""

from collections.abc import Iterable, Iterator

import numpy as np

from eventclip_ros.events.events import Events
from eventclip_ros.support.subsampling import middles, thin_out


def slice_by_time(parts: Iterable[Events], *, span_us: int, most: int) -> list[Events]:
    """At most `most` spans, evenly spread. Less than half a span counts only if it is all."""
    return middles(thin_out(_spans(parts, span_us), 2 * most), most)


def _spans(parts: Iterable[Events], span_us: int) -> Iterator[Events]:
    pending: list[Events] = []
    start_us, first = None, True
    for part in filter(len, parts):
        while len(part):
            start_us = int(part.t_us[0]) if start_us is None else start_us
            inside = int(np.searchsorted(np.maximum.accumulate(part.t_us), start_us + span_us))
            pending.append(part[:inside])
            if len(part := part[inside:]):
                yield Events.join([*pending, Events.empty()])
                pending, start_us, first = [], None, False
    rest = Events.join(pending)
    if len(rest) and (first or rest.t_us[-1] - rest.t_us[0] >= span_us / 2):
        yield rest
