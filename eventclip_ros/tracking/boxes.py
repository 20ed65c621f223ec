"""Arithmetic on boxes [..., 4] of x, y, width and height."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Boxes = NDArray[np.float64]


def as_boxes(boxes: ArrayLike) -> Boxes:
    return np.asarray(boxes, np.float64).reshape(-1, 4)


def areas(boxes: Boxes) -> NDArray[np.float64]:
    return boxes[..., 2] * boxes[..., 3]


def intersections(first: Boxes, second: Boxes) -> NDArray[np.float64]:
    """The areas [M, N] that each of the first shares with each of the second."""
    a, b = first[:, None], second[None]
    ends = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    return (ends - np.maximum(a[..., :2], b[..., :2])).clip(min=0).prod(-1)


def overlaps(first: Boxes, second: Boxes) -> NDArray[np.float64]:
    """Intersection over union, [M, N]."""
    shared = intersections(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared).clip(min=1e-9)


def clipped(boxes: Boxes, size: tuple[int, int]) -> Boxes:
    starts, ends = boxes[..., :2].clip(0, size), (boxes[..., :2] + boxes[..., 2:]).clip(0, size)
    return np.concatenate([starts, ends - starts], -1)


def in_view(boxes: Boxes, size: tuple[int, int]) -> NDArray[np.bool_]:
    """With less than a third of its box in view, an object has left."""
    return areas(clipped(boxes, size)) >= areas(boxes) / 3


def sums_within(grid: NDArray[np.generic], boxes: Boxes) -> NDArray[np.float64]:
    """For boxes that are counted in the grid's cells."""
    table = np.pad(grid.astype(np.float64).cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    x, y, width, height = clipped(boxes, grid.shape[::-1]).T
    left, top, right, bottom = np.round([x, y, x + width, y + height]).astype(int)
    return table[bottom, right] - table[top, right] - table[bottom, left] + table[top, left]


def merged(
    boxes: Boxes, logits: NDArray[np.float64], same: float, most: int
) -> tuple[Boxes, list[NDArray[np.intp]]]:
    """The weighted mean of each group that overlaps its best box, and the groups, best first."""
    left, close = np.argsort(-logits), overlaps(boxes, boxes) > same
    np.fill_diagonal(close, True)
    groups: list[NDArray[np.intp]] = []
    while len(left) and len(groups) < most:
        groups.append(left[(own := close[left[0], left])])
        left = left[~own]
    means = [np.average(boxes[own], 0, np.exp(logits[own] - logits[own[0]])) for own in groups]
    return as_boxes(means), groups
