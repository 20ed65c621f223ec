"""Which of a window's events belong in one picture: where the activity is, and since when."""

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.events.jit import kernel
from eventclip_ros.spec.sensor import Box

_SLICES = 8
_MOST_CELLS = 96
# Zooming in on a region that is nearly everything would only cut off its faint edges.
_ZOOM_BELOW = 0.5
_LEAST_SIDE = 64  # Pixels. Fewer show nothing, and may be a bright part of something larger.
_STRAY_SHARE = 0.01
_EDGE_SHARE = 0.004
# A hot pixel passes a few events before it is known. They must not widen a whole view.
_OUTLIER_SHARE, _MOST_KEPT = 0.0005, 0.85
_PROBES = 20_000
_LEAST_LIKENESS = 0.45
_LEAST_SLICE_EVENTS = 1000
_MOST_EVENTS_PER_PIXEL = 6


def focus(events: Events) -> tuple[Events, Box]:
    """The newest events that show the scene as it is now, and the region that they fill.

    The events outside that region are still among those returned.
    """
    whole = events.box()
    shift, counts = _grid(events, whole)
    activity = _activity(counts.sum(0, np.int32))
    first = 0
    if len(events) >= _SLICES * _LEAST_SLICE_EVENTS and activity.any():
        cell = max(max(_bounds(activity, 1)[2:]) // 10, 12 >> shift, 1)
        if first := _first_like_the_last(counts, activity, cell):
            activity = _activity(counts[first:].sum(0, np.int32))

    box, inside = whole, len(events) * (_SLICES - first) // _SLICES
    if activity.any():
        left, top, columns, rows = _bounds(activity, _LEAST_SIDE >> shift)
        if columns * rows < _ZOOM_BELOW * activity.size:
            x, y = left << shift, top << shift
            width, height = (
                min(columns << shift, whole.width - x),
                min(rows << shift, whole.height - y),
            )
            box = Box(whole.x + x, whole.y + y, width, height)
            inside = int(counts[first:, top : top + rows, left : left + columns].sum())
    recent = events[first * len(events) // _SLICES :]
    share = _MOST_EVENTS_PER_PIXEL * box.width * box.height / max(inside, 1)
    return recent[-max(int(share * len(recent)), 1) :], box


def tightened(events: Events, box: Box) -> Box:
    """A region less its empty margin, which coarse cells or a few stray events leave."""
    inside = events[:: len(events) // _PROBES + 1].cropped(box)
    if not len(inside):
        return box
    zoomed, spans = box != events.box(), []
    share = _EDGE_SHARE if zoomed else _OUTLIER_SHARE
    for places, side in ((inside.x, box.width), (inside.y, box.height)):
        total = np.bincount(places).cumsum() / len(places)
        low, high = map(int, np.searchsorted(total, [share, 1 - share]))
        length = min(max(high - low + 5, _LEAST_SIDE), side)
        if not zoomed and length > _MOST_KEPT * side:
            length = side
        spans.append((min(max((low + high + 1 - length) // 2, 0), side - length), length))
    (left, width), (top, height) = spans
    return Box(box.x + left, box.y + top, width, height)


def events_above_noise(events: Events) -> float:
    """How many events stand out, in patches, from an even spread over their rectangle."""
    counts = _grid(events, events.box())[1].sum(0, np.int32)
    # A real sensor's warm pixels make small clusters by chance, so this asks for more neighbours.
    return float(np.square(_activity(counts, neighbours=5)).sum())


def polarity_structure(events: Events) -> float:
    """How much ON and OFF events keep apart in space: at most about 1 if they are mixed."""
    total, on = polarity_grids(events)
    share = on.sum((1, 2), keepdims=True) / total.sum((1, 2), keepdims=True).clip(1)
    return 4 * float(np.square(on - share * total).sum()) / len(events)


def polarity_grids(events: Events) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The counts [slices, rows, columns] of all events, and of the ON ones."""
    box = events.box()
    return _grid(events, box)[1], _grid(events, box, events.on)[1]


def _grid(
    events: Events, box: Box, weights: NDArray[np.uint8] | None = None
) -> tuple[int, NDArray[np.int32]]:
    """The cells' side as a power of 2, and the counts [slices, rows, columns]."""
    shift = max(((max(box[2:]) - 1) // _MOST_CELLS).bit_length(), 2)
    shape = (_SLICES, (box.height - 1 >> shift) + 1, (box.width - 1 >> shift) + 1)
    return shift, _count(
        events.x, events.y, weights, box.x, box.y, shift, np.zeros(shape, np.int32)
    )


def _activity(counts: NDArray[np.int32], neighbours: int = 3) -> NDArray[np.float32]:
    """How far each cell stands above the noise, where its neighbours do too."""
    floor = float(np.partition(counts.ravel(), counts.size // 4)[counts.size // 4])
    # The lower quartile of Poisson noise lies 0.7 deviations under its mean.
    return _supported_excess(counts, floor + 4 * np.sqrt(floor + 1), neighbours)


@kernel
def _count(
    xs: NDArray[np.uint16],
    ys: NDArray[np.uint16],
    weights: NDArray[np.uint8] | None,
    left: int,
    top: int,
    shift: int,
    counts: NDArray[np.int32],
) -> NDArray[np.int32]:
    for part in range(_SLICES):
        plane = counts[part]
        for i in range(
            np.uint64(part * len(xs) // _SLICES), np.uint64((part + 1) * len(xs) // _SLICES)
        ):
            plane[np.uint32(ys[i] - top) >> shift, np.uint32(xs[i] - left) >> shift] += (
                1 if weights is None else weights[i]
            )
    return counts


@kernel
def _supported_excess(
    counts: NDArray[np.int32], limit: float, neighbours: int
) -> NDArray[np.float32]:
    """The square root of the excess, so that an object's faint parts count beside bright ones."""
    above = np.zeros((counts.shape[0] + 2, counts.shape[1] + 2), np.uint8)
    above[1:-1, 1:-1] = counts > limit
    excess = np.zeros(counts.shape, np.float32)
    for y in range(counts.shape[0]):
        for x in range(counts.shape[1]):
            if above[y + 1, x + 1] and above[y : y + 3, x : x + 3].sum() >= neighbours:
                excess[y, x] = np.sqrt(counts[y, x] - limit)
    return excess


def _bounds(activity: NDArray[np.float32], least: int) -> Box:
    """The cells around all but a stray share of the activity, with a margin."""
    spans = []
    for axis in (0, 1):
        total = np.cumsum(activity.sum(axis))
        low, high = np.searchsorted(
            total, [_STRAY_SHARE * total[-1], (1 - _STRAY_SHARE) * total[-1]]
        )
        length = min(max(int(high - low + 1) * 9 // 8, least), len(total))
        spans.append((min(max(int(low + high + 1 - length) // 2, 0), len(total) - length), length))
    (left, columns), (top, rows) = spans
    return Box(left, top, columns, rows)


@kernel
def _first_like_the_last(
    counts: NDArray[np.int32], activity: NDArray[np.float32], cell: int
) -> int:
    """The oldest slice from which on the activity stayed where it is in the newest."""
    rows, columns = activity.shape
    coarse = np.zeros((_SLICES, rows // cell + 1, columns // cell + 1))
    for y in range(rows):
        for x in range(columns):
            if activity[y, x]:
                row, column = y // cell, x // cell
                for part in range(_SLICES):
                    coarse[part, row, column] += counts[part, y, x]
    shapes = np.sqrt(coarse)
    for part in range(_SLICES - 2, -1, -1):
        overlap = (shapes[part] * shapes[-1]).sum()
        if overlap < _LEAST_LIKENESS * np.sqrt(coarse[part].sum() * coarse[-1].sum()):
            return part + 1
    return 0
