"""A bag's `Image` and `CompressedImage` messages."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.recordings.recording import Picture
from eventclip_ros.support.errors import PacketError, RecordingError

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
# What the nodes publish themselves, and what holds no photograph.
_NO_CAMERA = ("/frame", "/overlay", "/window", "/compressedDepth")


def camera_topic(types: dict[str, str], asked: str | None) -> str | None:
    """None if the bag has no camera."""
    topics = sorted(topic for topic, kind in types.items() if kind in (IMAGE, COMPRESSED))
    if asked:
        matching = [topic for topic in topics if topic.strip("/") == asked.strip("/")]
    else:
        matching = [t for t in topics if not t.endswith(_NO_CAMERA) and "depth" not in t]
    if len(matching) > 1 or (asked and not matching):
        problem = f"no image topic {asked}" if asked else "several image topics"
        raise RecordingError(f"it has {problem}.\nGive --rgb-topic one of: {', '.join(topics)}")
    return next(iter(matching), None)


def picture_of(data: bytes, kind: str, arrived_ns: int, *, ros1: bool) -> Picture:
    types = _types(ros1)
    message = (types.deserialize_ros1 if ros1 else types.deserialize_cdr)(data, kind)
    stamp_ns = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
    return Picture(stamp_ns, arrived_ns, lambda: _pixels(message, kind))


@functools.cache
def _types(ros1: bool) -> Any:
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)


def _pixels(message: Any, kind: str) -> NDArray[Any]:
    import cv2

    from eventclip_ros.frames.rgb.colour import decompressed_to_rgb, plain_rows, to_rgb

    try:
        if kind == IMAGE:
            return to_rgb(plain_rows(message), message.encoding)
        values = cv2.imdecode(np.asarray(message.data), cv2.IMREAD_ANYCOLOR)
        return decompressed_to_rgb(values, message.format)
    except (PacketError, cv2.error) as error:
        raise RecordingError(f"a picture in the bag cannot be read: {error}") from error
