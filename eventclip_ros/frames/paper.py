"""The EventCLIP paper's frames, byte for byte, visiting only the pixels that have events."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eventclip_ros.events.events import Events
from eventclip_ros.events.jit import kernel
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.sensor import Box, Sensor

# For each plane, the levels of a full OFF bin and of a full ON bin.
_GREY = np.array([[127, 127]], np.float32)
_RED_BLUE = np.array([[0, 255], [0, 0], [255, 0]], np.float32)


def render_paper(events: Events, sensor: Sensor, box: Box, framing: Framing) -> NDArray[np.uint8]:
    """Planes [1 or 3, size, size], with `box` moved to the sensor's centre."""
    width, height = map(max, sensor, framing.least_sensor)
    shift_x = (2 * box.x + box.width - width) // 2
    shift_y = (2 * box.y + box.height - height) // 2
    on_black = framing.style == "grey-on-black"
    colours = _RED_BLUE if framing.style == "red-blue" else _GREY
    planes = np.full((len(colours), height * width), 0 if on_black else 255, np.uint8)
    _paint(
        events.x, events.y, events.on, width, shift_y * width + shift_x, colours, on_black, planes
    )
    return np.stack([_fit(plane.reshape(height, width), framing.size) for plane in planes])


def _fit(plane: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """CLIP's preprocessing: a bicubic resize of the shorter side, then the central square."""
    height, width = (int(size * side / min(plane.shape)) for side in plane.shape)
    resized = Image.fromarray(plane).resize((width, height), Image.Resampling.BICUBIC)
    top, left = round((height - size) / 2), round((width - size) / 2)
    return np.asarray(resized)[top : top + size, left : left + size]


@kernel
def _paint(
    xs: NDArray[np.uint16],
    ys: NDArray[np.uint16],
    ons: NDArray[np.uint8],
    width: int,
    shift: int,
    colours: NDArray[np.float32],
    on_black: bool,
    planes: NDArray[np.uint8],
) -> None:
    counts = np.zeros((planes.shape[1], 2), np.int32)
    touched = np.empty(len(xs) + 1, np.int32)
    pixels = filled = squares = 0
    for i in range(len(xs)):
        pixel = ys[i] * width + xs[i] - shift
        touched[pixels] = pixel
        pixels += counts[pixel, 0] + counts[pixel, 1] == 0
        count = counts[pixel, ons[i]]
        counts[pixel, ons[i]] = count + 1
        filled += count == 0
        squares += 2 * count + 1
    if not pixels:
        return

    bins = filled if on_black else counts.size
    mean = len(xs) / bins
    limit = mean + 10 * np.sqrt(max(squares / bins - mean * mean, 0.0))
    largest = largest_kept = 0
    for pixel in touched[:pixels]:
        for count in (counts[pixel, 0], counts[pixel, 1]):
            largest = max(largest, count)
            largest_kept = max(largest_kept, count if count <= limit else 0)
    # On a sparse frame the rule calls every pixel hot, and the recipe divides 0 by 0. Keep all.
    scale = largest_kept or largest

    for pixel in touched[:pixels]:
        off = np.float32(counts[pixel, 0] if counts[pixel, 0] <= scale else 0) / np.float32(scale)
        on = np.float32(counts[pixel, 1] if counts[pixel, 1] <= scale else 0) / np.float32(scale)
        cover = np.float32(1) if on_black else min(on + off, np.float32(1))
        for plane in range(len(colours)):
            ink = on * colours[plane, 1] + off * colours[plane, 0]
            planes[plane, pixel] = np.rint(ink * cover + np.float32(255) * (np.float32(1) - cover))
