"""iniVation's AEDAT 3.1, as DVS128 Gesture has it."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from eventclip_ros.events.events import Events
from eventclip_ros.recordings.files.source import BLOCK, Source, read_header
from eventclip_ros.recordings.recording import CutOffError, ReadOptions
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import RecordingError

# Type, source, an event's size, its time's offset, overflows of time, capacity, number, valid.
_PACKET = struct.Struct("<HHIIIIII")
_POLARITY = 1


def open_aedat3(path: Path, _options: ReadOptions) -> Source:
    lines, offset = read_header(path, b"#")
    if any(line.startswith("Format") and "RAW" not in line for line in lines):
        raise RecordingError("its packets are compressed: save it again in the format RAW")

    def parts() -> Iterator[Events]:
        pending: list[Events] = []
        count, size = 0, path.stat().st_size
        with path.open("rb") as file:
            file.seek(offset)
            while len(header := file.read(_PACKET.size)) == _PACKET.size:
                kind, _, event_size, _, overflows, capacity, number, _ = _PACKET.unpack(header)
                if file.tell() + event_size * capacity > size:
                    break
                content = file.read(event_size * capacity)
                if kind == _POLARITY and event_size == 8:
                    words = np.frombuffer(content, "<u4").reshape(-1, 2)[:number]
                    data, t_us = words[words[:, 0] & 1 == 1].T
                    t_us = t_us.astype(np.int64) + (overflows << 31)
                    pending.append(Events.of(data >> 17, data >> 2 & 0x7FFF, data & 2, t_us))
                    if (count := count + len(data)) >= BLOCK:
                        yield Events.join(pending)
                        pending, count = [], 0
        yield Events.join(pending)
        if header:
            raise CutOffError("the rest is an incomplete packet")

    dvs128 = any(re.match(r"Source.*DVS128", line) for line in lines)
    return Source("AEDAT 3.1", parts, Sensor(128, 128) if dvs128 else None)
