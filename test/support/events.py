import struct

import numpy as np

from eventclip_ros.events.decoder import PacketDecoder
from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.events.packet import Packet
from eventclip_ros.spec.sensor import Sensor

SMALL = Sensor(64, 48)
HD = Sensor(1280, 720)


def random_events(count, sensor=SMALL, seconds=1.0, seed=0, start_us=0):
    random = np.random.default_rng(seed)
    t_us = start_us + np.sort(random.integers(0, int(seconds * 1e6), count))
    x, y = (random.integers(0, side, count) for side in sensor)
    return Events.of(x, y, random.integers(0, 2, count), t_us)


def rows(events):
    return list(zip(*(column.tolist() for column in events.columns), strict=True))


def chunks_of(events, sensor, cuts=()):
    edges = [0, *sorted(cuts), len(events)]
    parts = (events[a:b] for a, b in zip(edges, edges[1:], strict=False))  # noqa: RUF007
    return [Chunk.of(part, sensor) for part in parts if len(part)]


def all_events(chunks):
    return Events.join([chunk.events for chunk in chunks if chunk])


def words(*pairs):
    """16-bit words from (type, value) pairs."""
    return struct.pack(f"<{len(pairs)}H", *(kind << 12 | value for kind, value in pairs))


def decode(encoding, *payloads, sensor=SMALL, **fields):
    decoder = PacketDecoder()
    packets = (Packet(encoding, data, sensor, seq, **fields) for seq, data in enumerate(payloads))
    return rows(all_events(map(decoder.decode, packets)))


def write_atis(path, events):
    x, y, on, t = (column.astype(np.int64) for column in events.columns)
    records = np.stack([x, y, on << 7 | t >> 16, t >> 8 & 255, t & 255], 1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(records.astype(np.uint8).tobytes())
    return path
