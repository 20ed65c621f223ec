"""From a conventional camera's pixels to the frame that the backbone sees."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eventclip_ros.frames.render import Planes

# A picture is brightened until its highlights reach this level.
_LEAST_HIGHLIGHT = 160
_MOST_GAIN = 16


def eight_bits(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Cameras put 10 or 12 bits at either end of 16, so the highest that are in use count."""
    if pixels.dtype.itemsize == 1:
        return pixels
    return (pixels >> max(int(pixels.max()).bit_length() - 8, 0)).astype(np.uint8)


def render_photo(pixels: NDArray[Any], size: int) -> Planes:
    """Pixels [H, W] or [H, W, 3 or 4] of 8 or 16 bits to [3, size, size], with nothing cropped."""
    picture = Image.fromarray(eight_bits(pixels)).convert("RGB")
    frame = np.asarray(picture.resize((size, size), Image.Resampling.BICUBIC, reducing_gap=2))
    highlight = np.quantile(frame[::4, ::4], 0.99)
    gain = np.clip(_LEAST_HIGHLIGHT / max(highlight, 1), 1, _MOST_GAIN)
    return np.ascontiguousarray((gain * frame.transpose(2, 0, 1)).clip(0, 255).round(), np.uint8)
