import struct

import numpy as np

from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.events.packets.decoder import PacketDecoder
from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.spec.sensor import Sensor

SMALL = Sensor(64, 48)
HD = Sensor(1280, 720)


def random_events(count, sensor=SMALL, seconds=1.0, seed=0, start_us=0):
    random = np.random.default_rng(seed)
    t_us = start_us + np.sort(random.integers(0, int(seconds * 1e6), count))
    x, y = (random.integers(0, side, count) for side in sensor)
    return Events.of(x, y, random.integers(0, 2, count), t_us)


def shape_events(count, kind=0, seconds=1.0, seed=0, start_us=0):
    """Events along one of several outlines on the SMALL sensor: a scene, unlike even noise."""
    even = random_events(count, SMALL, seconds, seed, start_us)
    random = np.random.default_rng([seed, 1])
    along = random.uniform(-1, 1, count)
    x, y = [
        (np.cos(4 * along), np.sin(4 * along)),
        (along, 0 * along),
        (0 * along, along),
        (along, along),
    ][kind]
    x, y = (
        middle + 18 * side + random.normal(0, 1.2, count) for middle, side in ((32, x), (24, y))
    )
    return Events.of(x.clip(0, 63), y.clip(0, 47), even.on, even.t_us)


def hot_pixel(count, x, y, seconds=1.0):
    t_us = np.arange(count) * int(seconds * 1e6) // count
    return Events.of([x] * count, [y] * count, [1] * count, t_us)


def flicker(hz, box, seconds=1.0):
    """A lamp: each pixel of a rectangle fires ON, then OFF, in every period."""
    left, top, width, height = box
    half, y, x = np.mgrid[: int(2 * hz * seconds), top : top + height, left : left + width].reshape(
        3, -1
    )
    t_us = (half + np.random.default_rng(0).uniform(0.1, 0.7, len(half))) * 1e6 / (2 * hz)
    return in_order(Events.of(x, y, 1 - half % 2, t_us))


def moved(events, right, down):
    return Events.of(events.x + right, events.y + down, events.on, events.t_us)


def in_order(*parts):
    events = Events.join(parts)
    return events[np.argsort(events.t_us, kind="stable")]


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
