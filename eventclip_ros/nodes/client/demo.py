"""The three nodes, shown well-known pictures through a simulated camera."""

import time
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import NamedTuple

from PIL import Image as Picture
from PIL import ImageOps
from sensor_msgs.msg import Image
from std_msgs.msg import String
from vision_msgs.msg import Detection2DArray

from eventclip_ros.events.events import Chunk
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.events.simulator import SimulatedCamera, circle_over, drifting, still
from eventclip_ros.nodes.client.testbed import Testbed
from eventclip_ros.nodes.common.messages import LATCHED, picture_of, tracks_of
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.tracks import Track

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
TOGETHER = ("cat", "motorcycle")
SENSOR = Sensor(346, 260)
_SECONDS = 2


class Scene(NamedTuple):
    """What was shown, and the label and the overlay at the end of it."""

    shown: str
    recognized: str | None
    overlay: Picture.Image | None


def picture(label: str, width: int | None = None) -> Picture.Image:
    with resources.as_file(resources.files("skimage.data") / PICTURES[label]) as file:
        grey = Picture.open(file).convert("L")
    return ImageOps.contain(grey, (width, width)) if width else grey


def film(label: str, sensor: Sensor = SENSOR) -> list[Chunk]:
    """One second of events that can be played in a loop."""
    return list(SimulatedCamera(sensor).watch(circle_over(picture(label), sensor, 1.0)))


def film_together(
    labels: Sequence[str] = TOGETHER, width: int = 130, sensor: Sensor = SENSOR
) -> list[Chunk]:
    """Two seconds of several pictures, which can be played in a loop."""
    things = [picture(label, width) for label in labels]
    backdrop = still(Picture.new("L", sensor, 190), 2.0)
    return list(SimulatedCamera(sensor).watch(drifting(backdrop, things, 2.0)))


def show_together(
    testbed: Testbed, chunks: list[Chunk]
) -> tuple[list[Track], Picture.Image | None]:
    """The objects that stand at the end, and the overlay."""
    client, stream = testbed.client, Packetizer(start_ns=time.time_ns())
    heard = client.collect(Detection2DArray, f"{testbed.namespace}/detections", 1)
    overlays = client.collect(Image, f"{testbed.namespace}/overlay", 1)
    for repeat in range(5 * _SECONDS):
        client.play(testbed.topic, stream.play(chunks))
        if repeat and heard and len(heard[-1].detections) >= len(TOGETHER):
            break
    return tracks_of(heard[-1]) if heard else [], picture_of(overlays[-1]) if overlays else None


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
