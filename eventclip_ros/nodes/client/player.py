"""A recording, published as a camera's driver would."""

import itertools
import logging
import time
from collections.abc import Iterator

import numpy as np
from PIL import Image as PilImage
from sensor_msgs.msg import Image

from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.frames.rgb.photo import eight_bits
from eventclip_ros.nodes.client.client import Client
from eventclip_ros.nodes.client.remote import Remote
from eventclip_ros.nodes.common.messages import image_message
from eventclip_ros.recordings.recording import Picture, Recording
from eventclip_ros.support.errors import RecordingError

_RGB_TOPIC = "/camera/image_raw"
# Lets the ticks that hold the recording's last events pass, and an action be seen to have ended.
_TAIL_US = 550_000

_log = logging.getLogger(__name__)


class Player:
    """Announces the events' topic at once, so that the windower knows that a camera is coming."""

    def __init__(self, client: Client, events_topic: str) -> None:
        self._client, self._topic = client, events_topic
        self._images = None
        client.camera(events_topic)

    def play(
        self, recording: Recording, *, rgb_topic: str, loop: bool, speed: float, wait_s: float
    ) -> None:
        """Without `rgb_topic`, pictures go where the recognizer listens."""
        # Also compiles the encoder, which would otherwise hold up the first packets.
        sensor = next(Packetizer(start_ns=0).play(recording.chunks())).sensor
        has_pictures = _has_pictures(recording)
        _log.info("Waiting for the nodes on %s", self._topic)
        heard = self._client.wait_for_listeners(self._topic, wait_s)
        if has_pictures:
            self._offer_pictures(rgb_topic)
        _log.info("Playing %s%s", recording.path, "" if heard else ", though nothing subscribes")

        def packets() -> Iterator[Packet]:
            stream = Packetizer(start_ns=time.time_ns())
            for _ in itertools.count() if loop else range(1):
                pictures = recording.pictures() if has_pictures else iter(())
                coming = next(pictures, None)
                for packet in stream.play(recording.chunks(), keep_gaps=recording.of_packets):
                    yield packet
                    while coming and coming.arrived_ns + stream.shift_ns <= packet.stamp_ns:
                        self._send(coming, coming.arrived_ns + stream.shift_ns)
                        coming = next(pictures, None)
            yield from stream.pause(sensor, _TAIL_US)

        self._client.play(self._topic, packets(), speed=speed)

    def _offer_pictures(self, topic: str) -> None:
        wanted = ""
        for namespace in self._client.windowers_on(self._topic):
            robot = Remote(self._client, namespace)
            if robot.runs("recognizer") and (own := robot.parameters("recognizer")["rgb_topic"]):
                wanted = robot.resolve(own, "recognizer")
        self._images = images = self._client.node.create_publisher(
            Image, topic or wanted or _RGB_TOPIC, 2
        )
        _log.info("Its pictures go to %s", images.topic_name)
        if wanted == images.topic_name:
            self._client.discover(images.get_subscription_count)

    def _send(self, picture: Picture, stamp_ns: int) -> None:
        if self._images and self._images.get_subscription_count():
            image = PilImage.fromarray(np.ascontiguousarray(eight_bits(picture.pixels())))
            image = image if image.mode == "L" else image.convert("RGB")
            self._images.publish(image_message(image, stamp_ns, "camera"))


def _has_pictures(recording: Recording) -> bool:
    try:
        return next(recording.pictures(), None) is not None
    except RecordingError as error:
        _log.warning("Playing events alone: %s", str(error).replace("--rgb-topic", "--image-topic"))
        return False
