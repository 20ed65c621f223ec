"""The ON and OFF counts of each pixel: what event classifiers and POKER's maps start from."""

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.events.jit import kernel
from eventclip_ros.spec.sensor import Box

LEVELS_PER_EVENT = 16


def render_histogram(events: Events, box: Box, height: int, width: int) -> NDArray[np.uint8]:
    """Planes [2, height, width], ON first, of the events in `box`: 16 for each, per pixel."""
    counts = _count(events.x, events.y, events.on, *box, np.zeros((2, height, width), np.float32))
    gain = LEVELS_PER_EVENT * min(height / box.height, 1) * min(width / box.width, 1)
    return (gain * counts + 0.5).clip(0, 255).astype(np.uint8)


@kernel
def _count(
    xs: NDArray[np.uint16],
    ys: NDArray[np.uint16],
    ons: NDArray[np.uint8],
    left: int,
    top: int,
    width: int,
    height: int,
    counts: NDArray[np.float32],
) -> NDArray[np.float32]:
    row_of = np.arange(height) * counts.shape[1] // height
    column_of = np.arange(width) * counts.shape[2] // width
    for i in range(len(xs)):
        x, y = np.uint32(xs[i] - left), np.uint32(ys[i] - top)  # Both wrap if negative.
        if x < width and y < height:
            counts[1 - ons[i], row_of[y], column_of[x]] += 1
    return counts
