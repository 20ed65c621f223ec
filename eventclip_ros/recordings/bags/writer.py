"""Writes a ROS 2 bag of event packets and RGB images."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from eventclip_ros.events.packets.packet import EVENT_PACKET, Packet
from eventclip_ros.recordings.bags.images import IMAGE

EVENTS_TOPIC = "/event_camera/events"
RGB_TOPIC = "/camera/image_raw"

_PACKET_FIELDS = (
    "std_msgs/Header header\nuint32 height\nuint32 width\nuint64 seq\nuint64 time_base\n"
    "string encoding\nbool is_bigendian\nuint8[] events"
)


class BagWriter:
    """A context that leaves an MCAP bag in a new folder."""

    def __init__(self, folder: Path) -> None:
        self._types = get_typestore(Stores.ROS2_JAZZY)
        self._types.register(get_types_from_msg(_PACKET_FIELDS, EVENT_PACKET))
        self._writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
        self._connections: dict[str, Any] = {}

    def __enter__(self) -> "BagWriter":
        self._writer.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def add_packet(self, packet: Packet) -> None:
        width, height = packet.sensor
        data = np.frombuffer(packet.data, np.uint8)
        fields = (height, width, packet.seq, packet.time_base_ns, packet.encoding, False, data)
        self._write(EVENTS_TOPIC, EVENT_PACKET, packet.stamp_ns, packet.frame_id, fields)

    def add_image(self, stamp_ns: int, picture: Image.Image) -> None:
        width, height = picture.size
        fields = (height, width, "rgb8", 0, 3 * width, np.asarray(picture).ravel())
        self._write(RGB_TOPIC, IMAGE, stamp_ns, "camera", fields)

    def _write(
        self, topic: str, type_name: str, stamp_ns: int, frame_id: str, fields: tuple[Any, ...]
    ) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, type_name, typestore=self._types
            )
        classes: dict[str, Any] = self._types.types
        stamp = classes["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
        message = classes[type_name](classes["std_msgs/msg/Header"](stamp, frame_id), *fields)
        self._writer.write(
            self._connections[topic], stamp_ns, self._types.serialize_cdr(message, type_name)
        )
