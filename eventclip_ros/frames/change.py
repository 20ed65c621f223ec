"""When the scene in a long window was replaced by another."""

import numpy as np

from eventclip_ros.events.events import Events

_SLICE_US = 100_000
_LEAST_EVENTS = 100
_CELLS = 16
# Chosen on real objects that turn slowly, and on cuts from one to the next.
_STEADY, _DROP = 0.8, 0.85


def last_change_us(events: Events) -> int | None:
    """The time from which on the activity is somewhere else, if it had stayed in place before.

    What moves about all the time has no such moment.
    """
    if not len(events):
        return None
    box, end_us = events.box(), int(events.t_us[-1]) + 1
    cell = max(max(box[2:]) // _CELLS, 8)
    columns, rows = box.width // cell + 1, box.height // cell + 1
    ages = (end_us - 1 - events.t_us) // _SLICE_US
    places = ((events.y - box.y) // cell).astype(np.int64) * columns + (events.x - box.x) // cell
    flat = np.bincount(ages * rows * columns + places, minlength=(ages[0] + 1) * rows * columns)
    counts = flat.reshape(-1, rows * columns)
    (filled,) = np.nonzero(counts.sum(1) >= _LEAST_EVENTS)
    shapes = np.sqrt(counts[filled] / counts[filled].sum(1, keepdims=True))
    # The slice between the two that are compared may hold both scenes.
    overlaps = (shapes[:-2] * shapes[2:]).sum(1)
    if len(overlaps) < 3 or (usual := np.quantile(overlaps, 0.75)) < _STEADY:
        return None
    (drops,) = np.nonzero(overlaps < _DROP * usual)
    return end_us - int(filled[drops[0]] + 1) * _SLICE_US if len(drops) else None
