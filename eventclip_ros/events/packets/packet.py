"""The camera's message, read straight from its serialised bytes.

Subscriptions and bags both hand over bytes, so one parser serves both, and copies no payload.
"""

import struct
from dataclasses import dataclass
from typing import Any

from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import PacketError

EVENT_PACKET = "event_camera_msgs/msg/EventPacket"
_ARRAY_TYPES = tuple(
    f"{package}/msg/EventArray"
    for package in ("dvs_msgs", "prophesee_event_msgs", "dv_ros_msgs", "dv_ros2_msgs")
)
EVENT_TYPES = (EVENT_PACKET, "event_array_msgs/msg/EventArray", *_ARRAY_TYPES)

# What an array of events stands as in `Packet.encoding`.
CDR_ARRAY, ROS1_ARRAY = "EventArray", "ROS 1 EventArray"


@dataclass(frozen=True, slots=True)
class Packet:
    """The fields of an `event_camera_msgs/EventPacket`."""

    encoding: str
    data: bytes | memoryview
    sensor: Sensor
    seq: int = 0
    stamp_ns: int = 0
    time_base_ns: int = 0
    frame_id: str = ""


def topics_beside(events_topic: str) -> list[str]:
    """Where drivers publish the same camera's pictures and its IMU."""
    return [f"{events_topic.rpartition('/')[0]}/{name}" for name in ("image_raw", "imu")]


class _Fields:
    """Reads ROS 1's packed layout, or little-endian CDR, which aligns a field to its size."""

    def __init__(self, message: bytes, *, ros1: bool) -> None:
        if not ros1 and message[:2] != b"\x00\x01":
            raise PacketError("the message is not little-endian CDR")
        # CDR begins with its kind, and ROS 1 with the header's sequence number. Neither is needed.
        self._body = memoryview(message)[4:]
        self._aligned = not ros1
        self._at = 0

    def numbers(self, layout: str) -> tuple[Any, ...]:
        if self._aligned:
            self._at += -self._at % struct.calcsize(layout[0])
        values = struct.unpack_from(f"<{layout}", self._body, self._at)
        self._at += struct.calcsize(f"<{layout}")
        return values

    def array(self, item_size: int = 1) -> memoryview:
        length = self.numbers("I")[0] * item_size
        self._at += length
        return self._body[self._at - length : self._at]

    def text(self) -> str:
        return str(self.array(), "utf-8", "replace").partition("\0")[0]


def parse_packet(message: bytes, type_name: str = EVENT_PACKET, *, ros1: bool = False) -> Packet:
    """Read a serialised message of one of `EVENT_TYPES`."""
    fields = _Fields(message, ros1=ros1)
    try:
        seconds, nanoseconds = fields.numbers("iI")
        frame_id = fields.text()
        height, width = fields.numbers("II")
        if type_name in _ARRAY_TYPES:
            seq = time_base_ns = 0
            encoding, data = (
                (ROS1_ARRAY, fields.array(13)) if ros1 else (CDR_ARRAY, fields.array(16))
            )
        else:
            seq, time_base_ns = fields.numbers("QQ")
            encoding = fields.text()
            if fields.numbers("B")[0]:
                encoding += " (big-endian)"
            data = fields.array()
    except struct.error as error:
        raise PacketError("the message ends inside its header") from error
    stamp_ns = seconds * 10**9 + nanoseconds
    return Packet(encoding, data, Sensor(width, height), seq, stamp_ns, time_base_ns, frame_id)
