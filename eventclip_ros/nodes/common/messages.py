"""Between the stages' plain types and ROS messages."""

import array
import io
import math
import zlib
from collections.abc import Iterable
from dataclasses import fields

import numpy as np
from builtin_interfaces.msg import Time
from PIL import Image as Picture
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, String
from vision_msgs.msg import (
    Classification,
    Detection2D,
    Detection2DArray,
    LabelInfo,
    ObjectHypothesis,
    ObjectHypothesisWithPose,
    VisionClass,
)

from eventclip_ros.decision.scores import Scores
from eventclip_ros.frames.view import View
from eventclip_ros.pipeline.window import Window
from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.sensor import Box, Sensor
from eventclip_ros.spec.status import from_text, to_text
from eventclip_ros.spec.tracks import Track
from eventclip_ros.support.errors import ReleaseError

# Best effort matches a driver of either reliability. The depth rides out a busy moment.
PACKETS = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

# Fast DDS's default segment of shared memory has 512 KB, and a clip can be larger.
_MOST_PLAIN_BYTES = 450_000
_ARRAYS = ("planes", "histogram")
_IN_TEXT = [f.name for f in fields(Window) if f.name not in ("view", "stamp_ns", "frame_id")]


def header(stamp_ns: int, frame_id: str) -> Header:
    # A corrupt packet can carry any time, but a header holds 32 bits of seconds.
    seconds, nanoseconds = divmod(min(max(stamp_ns, 0), (2**31 - 1) * 10**9), 10**9)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame_id)


def stamp_ns_of(message: Classification | CompressedImage | Image) -> int:
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)


def octets(data: bytes | memoryview) -> "array.array[int]":
    """The one type that a `uint8[]` field takes without checking each byte."""
    return array.array("B", bytes(data))


def text_message(private: Spec) -> String:
    return String(data=to_text(private.model_dump(mode="json")))


def window_message(window: Window) -> CompressedImage:
    """The planes as bytes, with the rest as JSON in `format`."""
    view = window.view
    arrays = {name: x for name in _ARRAYS if (x := getattr(view, name)) is not None}
    data = b"".join(x.tobytes() for x in arrays.values())
    facts = {
        "window": {name: getattr(window, name) for name in _IN_TEXT},
        "view": {
            "kind": view.kind,
            "region": view.region,
            "sensor": view.sensor,
            "duration_us": view.duration_us,
        },
        "shapes": {name: x.shape for name, x in arrays.items()},
        "zipped": (zipped := len(data) > _MOST_PLAIN_BYTES),
    }
    return CompressedImage(
        header=header(window.stamp_ns, window.frame_id),
        format=to_text(facts),
        data=octets(zlib.compress(data, 1) if zipped else data),
    )


def window_of(message: CompressedImage) -> Window:
    facts = from_text(message.format, "windower")
    try:
        data = io.BytesIO(zlib.decompress(message.data) if facts["zipped"] else message.data)
        arrays = {
            name: np.frombuffer(data.read(math.prod(shape)), np.uint8).reshape(shape)
            for name, shape in facts["shapes"].items()
        }
        own = facts["view"]
        view = View(
            own["kind"],
            region=Box(*own["region"]),
            sensor=Sensor(*own["sensor"]),
            duration_us=own["duration_us"],
            **arrays,
        )
        header = {"stamp_ns": stamp_ns_of(message), "frame_id": message.header.frame_id}
        return Window(view, **header, **facts["window"])
    except (KeyError, TypeError, ValueError, zlib.error) as error:
        raise ReleaseError("windower") from error


def scores_message(scores: Scores) -> Classification:
    return Classification(
        header=header(scores.stamp_ns, scores.frame_id),
        results=[ObjectHypothesis(class_id=label, score=score) for label, score in scores.ranking],
    )


def scores_of(message: Classification) -> Scores:
    ranking = tuple((result.class_id, result.score) for result in message.results)
    return Scores(stamp_ns_of(message), message.header.frame_id, ranking)


def detections_message(tracks: Iterable[Track], stamp_ns: int, frame_id: str) -> Detection2DArray:
    message = Detection2DArray(header=header(stamp_ns, frame_id))
    for id_, label, confidence, (x, y, width, height) in tracks:
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = label, confidence
        own = Detection2D(header=message.header, id=str(id_), results=[result])
        own.bbox.center.position.x, own.bbox.center.position.y = x + width / 2, y + height / 2
        own.bbox.size_x, own.bbox.size_y = width, height
        message.detections.append(own)
    return message


def tracks_of(message: Detection2DArray) -> list[Track]:
    tracks = []
    for own in message.detections:
        middle, best = own.bbox.center.position, own.results[0].hypothesis
        width, height = own.bbox.size_x, own.bbox.size_y
        box = middle.x - width / 2, middle.y - height / 2, width, height
        tracks.append(Track(int(own.id), best.class_id, best.score, box))
    return tracks


def label_info_message(labels: Iterable[str], threshold: float) -> LabelInfo:
    classes = [VisionClass(class_id=i, class_name=name) for i, name in enumerate(labels)]
    return LabelInfo(class_map=classes, threshold=threshold)


def image_message(picture: Picture.Image, stamp_ns: int, frame_id: str) -> Image:
    return Image(
        header=header(stamp_ns, frame_id),
        width=picture.width,
        height=picture.height,
        encoding="mono8" if picture.mode == "L" else "rgb8",
        step=picture.width * len(picture.mode),
        data=octets(picture.tobytes()),
    )


def picture_of(message: Image) -> Picture.Image:
    """For the two encodings that `image_message` writes."""
    mode = "L" if message.encoding == "mono8" else "RGB"
    return Picture.frombytes(mode, (message.width, message.height), bytes(message.data))
