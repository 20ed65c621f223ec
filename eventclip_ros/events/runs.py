"""Windows of a whole recording: consecutive runs of events, as in the EventCLIP paper."""

from collections.abc import Iterable
from typing import NamedTuple

from eventclip_ros.events.events import Events
from eventclip_ros.events.spread import middles
from eventclip_ros.spec.sensor import Box


class Runs(NamedTuple):
    """The chosen windows, and the rectangle around all events of the recording."""

    windows: list[Events]
    box: Box


def cut_runs(parts: Iterable[Events], *, count: int, most: int) -> Runs:
    """Cut runs of `count` events, and choose at most `most` of them, evenly spread.

    A remainder above half a run adds a window of the last `count` events, and a shorter recording
    is one window. Memory does not grow with the recording: whenever too many runs are held, every
    second one is let go.
    """
    held: list[Events] = []
    pending: list[Events] = []
    previous, box = Events.empty(), None
    filled, runs, stride = 0, 0, 1
    for part in filter(len, parts):
        box = part.box() if box is None else box.union(part.box())
        start = 0
        while len(part) - start >= count - filled:
            end = start + count - filled
            # Joining two parts copies them, so a held run does not keep a large chunk alive.
            previous = Events.join([*pending, part[start:end], Events.empty()])
            if runs % stride == 0:
                held.append(previous)
            if len(held) > 4 * most:
                held, stride = held[::2], stride * 2
            pending, filled, start, runs = [], 0, end, runs + 1
        pending.append(part[start:])
        filled += len(part) - start
    if filled > count / 2 or (filled and not runs):
        held.append(Events.join([previous, *pending])[-count:])
    return Runs(middles(held, most), box or Box(0, 0, 1, 1))
