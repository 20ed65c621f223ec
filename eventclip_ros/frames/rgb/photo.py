"""From a conventional camera's pixels to the frame that the backbone sees."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eventclip_ros.frames.view import Planes
from eventclip_ros.spec.sensor import Box, Sensor
from eventclip_ros.support.errors import PacketError

# A picture is brightened until its highlights reach this level.
_LEAST_HIGHLIGHT = 160
_MOST_GAIN = 16
_LEAST_SIGNAL_TO_NOISE = 1.2
_MOST_SMEAR = 0.125


def eight_bits(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Cameras put 10 or 12 bits at either end of 16, so the highest that are in use count."""
    if pixels.dtype.itemsize == 1:
        return pixels
    return (pixels >> max(int(pixels.max()).bit_length() - 8, 0)).astype(np.uint8)


def crop_photo(pixels: NDArray[Any], region: Box | None, sensor: Sensor | None) -> NDArray[Any]:
    """The region of interest, which is known only in a picture of the event sensor's size."""
    if region is None:
        return pixels
    if pixels.shape[1::-1] != sensor:
        raise PacketError(
            f"roi is set, and pictures of {Sensor(*pixels.shape[1::-1])} do not share the event "
            "sensor's pixels, so they may show what lies outside it"
        )
    return pixels[region.y : region.y + region.height, region.x : region.x + region.width]


def render_photo(pixels: NDArray[Any], size: int) -> Planes:
    """Pixels [H, W] or [H, W, 3 or 4] of 8 or 16 bits to [3, size, size], with nothing cropped."""
    picture = Image.fromarray(eight_bits(pixels)).convert("RGB")
    frame = np.asarray(picture.resize((size, size), Image.Resampling.BICUBIC, reducing_gap=2))
    return brightened(frame)


def brightened(pixels: NDArray[Any]) -> Planes:
    """Likewise to [3, H, W], lighter if they are dark."""
    frame = np.asarray(Image.fromarray(eight_bits(pixels)).convert("RGB"))
    highlight = np.quantile(frame[::4, ::4], 0.99)
    gain = np.clip(_LEAST_HIGHLIGHT / max(highlight, 1), 1, _MOST_GAIN)
    return np.ascontiguousarray((gain * frame.transpose(2, 0, 1)).clip(0, 255).round(), np.uint8)


def usable_photos(pictures: Iterable[NDArray[Any]], size: int) -> list[Planes]:
    """Their frames, but for those that noise drowns or that are smeared past recognition."""
    frames = [render_photo(pixels, size) for pixels in pictures]
    return [
        frame
        for frame, (signal_to_noise, smear) in zip(frames, map(_defects, frames), strict=True)
        if signal_to_noise > _LEAST_SIGNAL_TO_NOISE and smear < _MOST_SMEAR
    ]


def _defects(frame: Planes) -> tuple[float, float]:
    """The signal against the noise, and the length of a smear as a share of the side."""
    side = frame.shape[1] // 8 * 8
    grey = frame[:, :side, :side].mean(0, dtype=np.float32)
    coarse = grey.reshape(side // 8, 8, -1, 8).mean((1, 3))
    # The second difference in both directions has six times the deviation of white noise.
    noise = 1.48 * np.median(np.abs(np.diff(np.diff(grey, 2, 0), 2, 1)[::2, ::2])) / 6
    slopes = np.array(np.gradient(grey.reshape(side // 2, 2, -1, 2).mean((1, 3)))).reshape(2, -1)
    # Along a smear, no edge is steeper than the whole range over its length.
    along = np.linalg.eigh(slopes @ slopes.T)[1][:, 0] @ slopes
    steepest = np.quantile(np.abs(along), 0.998) * side / 2
    return float(coarse.std() / (noise + 0.5)), float(np.ptp(coarse) / (steepest + 1e-6))
