"""Windows of a whole recording: consecutive runs of events, as in the EventCLIP paper."""

from collections.abc import Iterable

import numpy as np

from eventclip_ros.events.events import Events
from eventclip_ros.support.subsampling import Reservoir, middles

# A run that time has cut shorter than this is of a still scene.
_FEWEST = 200


def slice_by_count(
    parts: Iterable[Events], *, count: int, most: int, max_age_us: int | None = None
) -> list[Events]:
    """Cut runs of `count` events, and choose at most `most` of them, evenly spread.

    A run ends sooner if it would last over `max_age_us`. A remainder above half a run adds a window
    of the last events, and a shorter recording is one window. Memory does not grow with its length.
    """
    runs: Reservoir[Events] = Reservoir(4 * most)
    pending: list[Events] = []
    previous, filled, age_us = Events.empty(), 0, max_age_us or 1 << 61
    for part in filter(len, parts):
        while len(part):
            start_us = int((pending[0] if pending else part).t_us[0])
            end = min(count - filled, len(part))
            if part.t_us[end - 1] >= start_us + age_us:
                end = int(np.argmax(part.t_us[:end] >= start_us + age_us))
            pending.append(part[:end])
            part, filled = part[end:], filled + end
            if len(part) or filled == count:
                # Joining two parts copies them, so a kept run does not keep a large chunk alive.
                previous, pending, filled = Events.join([*pending, Events.empty()]), [], 0
                if len(previous) >= min(count, _FEWEST):
                    runs.offer(lambda: previous)  # noqa: B023 (called at once)
    rest, last = Events.join(pending), Events.join([previous, *pending])[-count:]
    long_enough = filled >= _FEWEST and rest.t_us[-1] - rest.t_us[0] > age_us / 2
    if filled > count / 2 or long_enough or (len(last) and not runs.kept):
        return middles([*runs.kept, last[last.t_us > last.t_us[-1] - age_us]], most)
    return middles(runs.kept, most)
