"""The paper's frame in plain NumPy and PIL: the baseline for speed, and the reference for tests."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eventclip_ros.events.events import Events
from eventclip_ros.spec.sensor import Sensor


def paper_frame(
    events: Events, sensor: Sensor, style: str = "grey", size: int = 224
) -> NDArray[np.uint8]:
    """An RGB frame [size, size, 3]."""
    width, height = sensor
    x, y = events.x.astype(np.int32), events.y.astype(np.int32)
    x -= (x.max() + x.min() + 1 - width) // 2
    y -= (y.max() + y.min() + 1 - height) // 2
    pixels = y * width + x
    bins = np.stack([np.bincount(pixels[events.on == p], minlength=width * height) for p in (1, 0)])

    counted = bins[bins > 0] if style == "grey-on-black" else bins
    hot = bins > counted.mean() + 10 * counted.std()
    if bins[~hot].any():
        bins[hot] = 0
    on, off = bins.astype(np.float32) / np.float32(bins.max())

    colours = ((255, 0), (0, 0), (0, 255)) if style == "red-blue" else ((127, 127),) * 3
    frame = np.stack([on * on_level + off * off_level for on_level, off_level in colours])
    if style != "grey-on-black":
        cover = np.minimum(on + off, 1)
        frame = frame * cover + 255 * (1 - cover)
    picture = Image.fromarray(frame.round().astype(np.uint8).T.reshape(height, width, 3))

    width, height = (int(size * side / min(sensor)) for side in sensor)
    left, top = round((width - size) / 2), round((height - size) / 2)
    resized = picture.resize((width, height), Image.Resampling.BICUBIC)
    return np.asarray(resized.crop((left, top, left + size, top + size)))
