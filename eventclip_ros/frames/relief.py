"""The relief frame: ON light and OFF dark on grey, around all events, with nothing cropped."""

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.events.jit import kernel

_BLUR_CELLS = 0.7
_TAPS = 5
_FULL_CONTRAST_QUANTILE = 0.99


def render_relief(events: Events, size: int) -> NDArray[np.uint8]:
    """One plane [1, size, size]."""
    box = events.box()
    side = max(box.width, box.height)
    cell_of, first_tap, weights = _grid(side, size)
    left, top = box.x - (side - box.width) // 2, box.y - (side - box.height) // 2
    net = _net_counts(events.x, events.y, events.on, left, top, cell_of)
    smooth = _resample_and_turn(_resample_and_turn(net, first_tap, weights), first_tap, weights)
    # A quantile of the marked pixels ignores both a few hot ones and any number of empty ones.
    marked = np.abs(smooth[::2, ::2]).ravel()
    marked = marked[marked > 1e-4]
    rank = int(_FULL_CONTRAST_QUANTILE * len(marked))
    full = float(np.partition(marked, rank)[rank]) if len(marked) else 1.0
    return _to_grey(smooth, 127.0 / full)[None]


@kernel
def _grid(
    side: int, size: int
) -> tuple[NDArray[np.uint32], NDArray[np.int64], NDArray[np.float32]]:
    """Each sensor pixel's cell, and the cells and weights that make each frame pixel.

    Events are counted in at most `size` cells a side, so that the work after counting does not
    grow with the sensor. Cells hold unequal numbers of pixels, which the weights even out.
    """
    cells = min(side, size)
    cell_of = (np.arange(side) * cells // side).astype(np.uint32)
    pixels_in = np.zeros(cells)
    for cell in cell_of:
        pixels_in[cell] += 1
    first_tap = np.empty(size, np.int64)
    weights = np.zeros((size, _TAPS), np.float32)
    for pixel in range(size):
        centre = (pixel + 0.5) * cells / size - 0.5
        first_tap[pixel] = max(int(centre + 0.5) - _TAPS // 2, 0)
        for tap in range(min(_TAPS, cells - first_tap[pixel])):
            cell = first_tap[pixel] + tap
            weights[pixel, tap] = (
                np.exp(-0.5 * ((cell - centre) / _BLUR_CELLS) ** 2) / pixels_in[cell]
            )
    return cell_of, first_tap, weights


@kernel
def _net_counts(
    xs: NDArray[np.uint16],
    ys: NDArray[np.uint16],
    ons: NDArray[np.uint8],
    left: int,
    top: int,
    cell_of: NDArray[np.uint32],
) -> NDArray[np.float32]:
    cells = cell_of[-1] + 1
    net = np.zeros((cells, cells), np.int32)
    for i in range(len(xs)):
        net[cell_of[np.uint32(ys[i] - top)], cell_of[np.uint32(xs[i] - left)]] += 2 * ons[i] - 1
    return net.astype(np.float32)


@kernel
def _resample_and_turn(
    image: NDArray[np.float32], first_tap: NDArray[np.int64], weights: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Resample down the columns, which runs on vectors, and transpose for the other direction."""
    turned = np.empty((image.shape[1], len(weights)), np.float32)
    line = np.empty(image.shape[1], np.float32)
    for row in range(len(weights)):
        line[:] = 0
        for tap in range(min(_TAPS, len(image) - first_tap[row])):
            source, weight = image[first_tap[row] + tap], weights[row, tap]
            for i in range(len(line)):
                line[i] += weight * source[i]
        for i in range(len(line)):
            turned[i, row] = line[i]
    return turned


@kernel
def _to_grey(image: NDArray[np.float32], gain: float) -> NDArray[np.uint8]:
    grey = np.empty(image.shape, np.uint8)
    source, target = image.ravel(), grey.ravel()
    for i in range(len(source)):
        level = source[i] * np.float32(gain) + np.float32(128.5)
        target[i] = np.int32(min(max(level, np.float32(0)), np.float32(255)))
    return grey
