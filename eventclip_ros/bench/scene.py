"""A simulated scene for the benchmarks, with edges all over the sensor."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from eventclip_ros.events.events import Chunk
from eventclip_ros.events.simulator import SimulatedCamera, View, circle_over
from eventclip_ros.spec.sensor import Sensor


def patchwork_views(sensor: Sensor, seconds: float) -> Iterator[View]:
    tiles = np.random.default_rng(0).integers(60, 200, (12, 16), np.uint8)
    picture = Image.fromarray(tiles).resize(sensor, Image.Resampling.NEAREST)
    return circle_over(picture, sensor, seconds)


def patchwork(sensor: Sensor, seconds: float) -> list[Chunk]:
    return list(SimulatedCamera(sensor).watch(patchwork_views(sensor, seconds)))
