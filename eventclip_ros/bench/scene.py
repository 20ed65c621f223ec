"""A simulated scene for the benchmarks, with edges all over the sensor."""

import numpy as np
from PIL import Image

from eventclip_ros.events.events import Chunk
from eventclip_ros.events.simulator import SimulatedCamera, circle_over
from eventclip_ros.spec.sensor import Sensor


def patchwork(sensor: Sensor, seconds: float) -> list[Chunk]:
    tiles = np.random.default_rng(0).integers(60, 200, (12, 16), np.uint8)
    picture = Image.fromarray(tiles).resize(sensor, Image.Resampling.NEAREST)
    return list(SimulatedCamera(sensor).watch(circle_over(picture, sensor, seconds)))
