"""The camera's message, read straight from its serialised bytes.

Subscriptions and bags both hand over bytes, so one parser serves both, and copies no payload.
"""

import struct
from dataclasses import dataclass
from typing import Any

from eventclip_ros.spec.errors import PacketError
from eventclip_ros.spec.sensor import Sensor

EVENT_PACKET = "event_camera_msgs/msg/EventPacket"
PACKET_TYPES = (EVENT_PACKET, "event_array_msgs/msg/EventArray")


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


class _Fields:
    """Reads little-endian CDR, in which a field is aligned to its size."""

    def __init__(self, message: bytes) -> None:
        if message[:2] != b"\x00\x01":
            raise PacketError("the message is not little-endian CDR")
        self._body = memoryview(message)[4:]
        self._at = 0

    def numbers(self, layout: str) -> tuple[Any, ...]:
        self._at += -self._at % struct.calcsize(layout[0])
        values = struct.unpack_from(f"<{layout}", self._body, self._at)
        self._at += struct.calcsize(f"<{layout}")
        return values

    def bytes(self) -> memoryview:
        (length,) = self.numbers("I")
        self._at += length
        return self._body[self._at - length : self._at]

    def text(self) -> str:
        return str(self.bytes(), "utf-8", "replace").partition("\0")[0]


def parse_packet(message: bytes) -> Packet:
    """Read a serialised message of one of `PACKET_TYPES`."""
    fields = _Fields(message)
    try:
        seconds, nanoseconds = fields.numbers("iI")
        frame_id = fields.text()
        height, width = fields.numbers("II")
        seq, time_base_ns = fields.numbers("QQ")
        encoding = fields.text()
        if fields.numbers("B")[0]:
            encoding += " (big-endian)"
        data = fields.bytes()
    except struct.error as error:
        raise PacketError("the message ends inside its header") from error
    stamp_ns = seconds * 10**9 + nanoseconds
    return Packet(encoding, data, Sensor(width, height), seq, stamp_ns, time_base_ns, frame_id)
