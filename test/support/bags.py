"""Bags written by rosbags, which shares no code with the readers under test."""

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from eventclip_ros.events.packets.evt3 import encode_evt3

PACKET_FIELDS = (
    "std_msgs/Header header\nuint32 height\nuint32 width\nuint64 seq\nuint64 time_base\n"
    "string encoding\nbool is_bigendian\nuint8[] events"
)
PACKET_TYPES = ["event_camera_msgs/msg/EventPacket", "event_array_msgs/msg/EventArray"]
ARRAY_TYPES = [
    f"{p}/msg/EventArray"
    for p in ("dvs_msgs", "prophesee_event_msgs", "dv_ros_msgs", "dv_ros2_msgs")
]
DATE_NS = 1_700_000_000 * 10**9


def _store(ros1):
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    for name in PACKET_TYPES:
        store.register(get_types_from_msg(PACKET_FIELDS, name))
    for name in ARRAY_TYPES:
        event = "uint16 x\nuint16 y\nbuiltin_interfaces/Time ts\nbool polarity"
        array = "std_msgs/Header header\nuint32 height\nuint32 width\nEvent[] events"
        store.register(get_types_from_msg(event, name.removesuffix("Array")))
        store.register(get_types_from_msg(array, name))
    return store


def write_bag(
    path,
    chunks,
    type_name=PACKET_TYPES[0],
    *,
    topics=("/events",),
    prepare=None,
    lead_s=0,
    first_seq=0,
    notes=("/notes", ()),
    **options,
):
    """A ROS 1 bag if the name ends in .bag. A note is recorded `lead_s` before the first packet."""
    ros1 = path.suffix == ".bag"
    store = _store(ros1)
    types, serialize = store.types, store.serialize_ros1 if ros1 else store.serialize_cdr
    writer = rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8, **options)
    if prepare:
        prepare(writer)

    def time(t_ns):
        return types["builtin_interfaces/msg/Time"](*divmod(t_ns, 10**9))

    with writer:
        others, times_ns = (
            writer.add_connection(notes[0], "std_msgs/msg/String", typestore=store),
            notes[1],
        )
        note = serialize(types["std_msgs/msg/String"]("hello"), "std_msgs/msg/String")
        for t_ns in (chunks[0].stamp_ns - int(lead_s * 1e9), *times_ns):
            writer.write(others, DATE_NS + t_ns, note)
        connections = [writer.add_connection(topic, type_name, typestore=store) for topic in topics]
        for seq, chunk in enumerate(chunks, first_seq):
            stamp_ns, (width, height) = DATE_NS + chunk.stamp_ns, chunk.sensor
            header = types["std_msgs/msg/Header"](
                *[seq] * ros1, time(stamp_ns), "cam" + "x" * (seq % 4)
            )
            if type_name in PACKET_TYPES:
                data = np.frombuffer(
                    encode_evt3(chunk.events, chunk.start_us, chunk.end_us), np.uint8
                )
                message = types[type_name](header, height, width, seq, 0, "evt3", False, data)
            else:
                event = types[type_name.removesuffix("Array")]
                columns = zip(*(column.tolist() for column in chunk.events.columns), strict=True)
                events = [event(x, y, time(1000 * t), bool(on)) for x, y, on, t in columns]
                message = types[type_name](header, height, width, events)
            for connection in connections:
                writer.write(connection, stamp_ns, serialize(message, type_name))
    return path
