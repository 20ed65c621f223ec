"""The three nodes, shown well-known pictures through a simulated camera."""

import time
from collections.abc import Iterator
from importlib import resources
from typing import NamedTuple

from PIL import Image as Picture
from sensor_msgs.msg import Image
from std_msgs.msg import String

from eventclip_ros.events.events import Chunk
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.events.simulator import SimulatedCamera, circle_over
from eventclip_ros.nodes.client.testbed import Testbed
from eventclip_ros.nodes.common.messages import LATCHED, picture_of
from eventclip_ros.spec.sensor import Sensor

# Freely licensed pictures that come with scikit-image, which credits each.
PICTURES = {
    "cat": "chelsea.png",
    "coffee cup": "coffee.png",
    "motorcycle": "motorcycle_left.png",
    "astronaut": "astronaut.png",
    "rocket": "rocket.jpg",
    "coins": "coins.png",
    "horse": "horse.png",
}
LABELS = (*PICTURES, "dog", "bicycle", "chair", "laptop", "bottle")
SENSOR = Sensor(346, 260)
_SECONDS = 2


class Scene(NamedTuple):
    """What was shown, and the label and the overlay at the end of it."""

    shown: str
    recognized: str | None
    overlay: Picture.Image | None


def film(label: str, sensor: Sensor = SENSOR) -> list[Chunk]:
    """One second of events that can be played in a loop."""
    with resources.as_file(resources.files("skimage.data") / PICTURES[label]) as file:
        return list(
            SimulatedCamera(sensor).watch(circle_over(Picture.open(file).convert("L"), sensor, 1.0))
        )


def show(testbed: Testbed, films: dict[str, list[Chunk]]) -> Iterator[Scene]:
    """Play each film, with a still moment before it."""
    labels = testbed.client.collect(String, f"{testbed.namespace}/label", LATCHED)
    overlays = testbed.client.collect(Image, f"{testbed.namespace}/overlay", 1)
    stream = Packetizer(start_ns=time.time_ns())
    for shown, chunks in films.items():
        testbed.client.play(testbed.topic, stream.pause(SENSOR, 700_000))
        for repeat in range(5 * _SECONDS):  # A slow machine gets more time.
            testbed.client.play(testbed.topic, stream.play(chunks))
            if repeat + 1 >= _SECONDS and labels and labels[-1].data:
                break
        recognized = labels[-1].data if labels else ""
        yield Scene(shown, recognized or None, picture_of(overlays[-1]) if overlays else None)
        overlays.clear()
