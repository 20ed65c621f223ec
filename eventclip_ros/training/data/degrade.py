"""What goes wrong with each camera: darkness and smear for RGB, loss and noise for events."""

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.frames.rgb.photo import eight_bits

Pixels = NDArray[np.uint8]


def darkened(pixels: Pixels, light: float, noise: float, random: np.random.Generator) -> Pixels:
    """A share of the light, with noise of a deviation in levels."""
    return (
        (light * pixels + random.normal(0, noise, pixels.shape)).round().clip(0, 255).astype("u1")
    )


def smeared(pixels: Pixels, share: float, random: np.random.Generator) -> Pixels:
    """Moved in a random direction, by a share of the longer side, while the shutter was open."""
    length = share * max(pixels.shape[:2])
    angle, steps = random.uniform(0, np.pi), int(length) + 1
    height, width = pixels.shape[:2]
    total = np.zeros(pixels.shape, np.float32)
    for offset in np.linspace(-length / 2, length / 2, min(steps, 48)):
        rows = (np.arange(height) + round(offset * np.sin(angle))).clip(0, height - 1)
        columns = (np.arange(width) + round(offset * np.cos(angle))).clip(0, width - 1)
        total += pixels[rows][:, columns]
    return (total / min(steps, 48)).round().astype(np.uint8)


def spoilt(pixels: Pixels, random: np.random.Generator) -> Pixels:
    """Dark or smeared, from slightly to wholly."""
    pixels = eight_bits(pixels)
    if random.random() < 0.5:
        return darkened(pixels, 10 ** random.uniform(-2, -0.7), random.uniform(2, 12), random)
    return smeared(pixels, 10 ** random.uniform(-1.5, -0.5), random)


def thinned(events: Events, share: float, random: np.random.Generator) -> Events:
    """Only a share of the events is left, as with a high threshold or a bandwidth limit."""
    return events[random.random(len(events)) < share]
