"""Time bins: what the reconstruction needs of a window."""

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.events.jit import kernel
from eventclip_ros.frames.histogram import LEVELS_PER_EVENT
from eventclip_ros.spec.framing import BINS
from eventclip_ros.spec.sensor import Box


def render_bins(events: Events, box: Box, size: int) -> NDArray[np.uint8]:
    """Planes [BINS, H, W] of the events in `box`, at the sensor's resolution or at most `size`.

    Each bin has an equal share of the events, so that speed does not matter. A value is 128 plus
    16 for each ON event of a sensor pixel, less 16 for each OFF event.
    """
    scale = min(size / max(box.width, box.height), 1.0)
    column_of, row_of = (
        (np.arange(side) * max(round(side * scale), 1) // side).astype(np.uint32)
        for side in box[2:]
    )
    weights = ((1 / np.bincount(cell_of)).astype(np.float32) for cell_of in (column_of, row_of))
    return _bins(events.x, events.y, events.on, box.x, box.y, column_of, row_of, *weights)


@kernel
def _bins(
    xs: NDArray[np.uint16],
    ys: NDArray[np.uint16],
    ons: NDArray[np.uint8],
    left: int,
    top: int,
    column_of: NDArray[np.uint32],
    row_of: NDArray[np.uint32],
    column_weights: NDArray[np.float32],
    row_weights: NDArray[np.float32],
) -> NDArray[np.uint8]:
    planes = np.empty((BINS, len(row_weights), len(column_weights)), np.uint8)
    net = np.zeros(planes.shape[1:], np.int32)
    for part in range(BINS):
        for i in range(np.uint64(part * len(xs) // BINS), np.uint64((part + 1) * len(xs) // BINS)):
            x, y = np.uint32(xs[i] - left), np.uint32(ys[i] - top)  # Both wrap if negative.
            if x < len(column_of) and y < len(row_of):
                net[row_of[y], column_of[x]] += 2 * ons[i] - 1
        for row in range(len(row_weights)):
            counts, levels = net[row], planes[part, row]
            gain = np.float32(LEVELS_PER_EVENT) * row_weights[row]
            for column in range(len(counts)):
                level = np.float32(counts[column]) * gain * column_weights[column] + np.float32(
                    128.5
                )
                levels[column] = min(max(np.int32(level), np.int32(1)), np.int32(255))
        net[:] = 0
    return planes
