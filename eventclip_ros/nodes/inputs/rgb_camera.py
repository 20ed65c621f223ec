"""The subscription to a conventional camera."""

import time
from collections.abc import Callable
from typing import Any

from cv_bridge import CvBridge
from numpy.typing import NDArray
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from eventclip_ros.frames.rgb.colour import decompressed_to_rgb, plain_rows, to_rgb
from eventclip_ros.nodes.common.messages import octets, stamp_ns_of
from eventclip_ros.recordings.recording import Picture

_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
_SILENT_S = 1.0


class RgbCamera:
    """Takes whichever type is published. A picture is converted only when it is used."""

    def __init__(self, node: Node, topic: str, on_picture: Callable[[Picture], None]) -> None:
        self._node, self._on_picture, self._bridge = node, on_picture, CvBridge()
        self.topic: str = node.resolve_topic_name(topic)
        self._subscription: Any = None
        self._kind: tuple[str, ReliabilityPolicy] | None = None
        self._heard_s = -_SILENT_S
        self.pictures = 0

    def tend(self) -> str | None:
        """Call this now and then. If nothing comes, it follows the publisher, and says why."""
        if time.monotonic() - self._heard_s < _SILENT_S:
            return None
        published = self._node.get_publishers_info_by_topic(self.topic)
        usable = [
            (i.topic_type, i.qos_profile.reliability) for i in published if i.topic_type in _TYPES
        ]
        if not usable:
            types = ", ".join({info.topic_type for info in published})
            return (
                f"{self.topic} is published as {types}"
                if types
                else f"nothing publishes {self.topic}"
            )
        if self._kind not in usable:
            self.close()
            # Large pictures lose fragments under best effort, so take them reliably where offered.
            type_name, reliability = self._kind = usable[0]
            self._subscription = self._node.create_subscription(
                _TYPES[type_name],
                self.topic,
                self._receive,
                QoSProfile(depth=2, reliability=reliability),
            )
        return f"no picture comes on {self.topic}"

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)

    def _receive(self, message: Image | CompressedImage) -> None:
        self._heard_s = time.monotonic()
        self.pictures += 1
        self._on_picture(
            Picture(stamp_ns_of(message), time.time_ns(), lambda: self._pixels(message))
        )

    def _pixels(self, message: Image | CompressedImage) -> NDArray[Any]:
        if isinstance(message, CompressedImage):
            values = self._bridge.compressed_imgmsg_to_cv2(message) if len(message.data) else None
            return decompressed_to_rgb(values, message.format)
        # cv_bridge skews some padded rows, and its own conversions fail on 16 bits or NumPy 2.
        rows = plain_rows(message)
        height, width, channels = rows.shape
        plain = Image(
            height=height,
            width=width,
            encoding=("mono", "", "rgb", "rgba")[channels - 1] + str(8 * rows.itemsize)
            if channels != 2
            else "8UC2",
            step=rows.strides[0],
            data=octets(rows.data),
        )
        return to_rgb(self._bridge.imgmsg_to_cv2(plain), message.encoding)
