"""Windows of a whole recording: consecutive runs of events, as in the EventCLIP paper."""

from collections.abc import Iterable

from eventclip_ros.events.events import Events
from eventclip_ros.support.subsampling import Reservoir, middles


def slice_by_count(parts: Iterable[Events], *, count: int, most: int) -> list[Events]:
    """Cut runs of `count` events, and choose at most `most` of them, evenly spread.

    A remainder above half a run adds a window of the last `count` events, and a shorter recording
    is one window. Memory does not grow with the recording.
    """
    runs: Reservoir[Events] = Reservoir(4 * most)
    pending: list[Events] = []
    previous, filled = Events.empty(), 0
    for part in filter(len, parts):
        start = 0
        while len(part) - start >= count - filled:
            end = start + count - filled
            # Joining two parts copies them, so a kept run does not keep a large chunk alive.
            previous = Events.join([*pending, part[start:end], Events.empty()])
            runs.offer(lambda: previous)  # noqa: B023 (called at once)
            pending, filled, start = [], 0, end
        pending.append(part[start:])
        filled += len(part) - start
    if filled > count / 2 or (filled and not runs.kept):
        return middles([*runs.kept, Events.join([previous, *pending])[-count:]], most)
    return middles(runs.kept, most)
