"""jAER's AEDAT 2.0, from a DAVIS or a DVS128."""

import re
from collections.abc import Iterator
from pathlib import Path

from eventclip_ros.events.events import Events
from eventclip_ros.recordings.files.source import Source, Unwrapper, read_header, read_records
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import RecordingError

_DVS128 = Sensor(128, 128)
_CHIPS = {
    "davis128": _DVS128,
    "davis208": Sensor(208, 192),
    "davis240": Sensor(240, 180),
    "davis346": Sensor(346, 260),
    "davis640": Sensor(640, 480),
}


def open_aedat2(path: Path, options: ReadOptions) -> Source:
    lines, offset = read_header(path, b"#")
    chip = " ".join(line for line in lines if line.startswith("AEChip")).lower()
    dvs128 = bool(re.search("dvs128|tmpdiff128", chip))
    sensor = _DVS128 if dvs128 else next((s for name, s in _CHIPS.items() if name in chip), None)
    if (size := options.sensor or sensor) is None:
        raise RecordingError(
            "its header names no known chip, and jAER's axes cannot be turned without the size.\n"
            "Give --sensor: 128x128 for a DVS128, or a DAVIS's size."
        )
    dvs128 |= sensor is None and size == _DVS128

    def parts() -> Iterator[Events]:
        unwrap = Unwrapper(32)
        for block in read_records(path, [("address", ">u4"), ("t", ">u4")], offset):
            # The other addresses hold picture samples, IMU samples and external triggers.
            block = block[block["address"] & (0xFFFF8000 if dvs128 else 0x80000400) == 0]
            address = block["address"].astype("i4")
            if dvs128:
                x, y, on = address >> 1 & 0x7F, address >> 8 & 0x7F, ~address & 1
            else:
                x, y, on = address >> 12 & 0x3FF, address >> 22 & 0x1FF, address >> 11 & 1
            # Addresses count from the right and from the bottom.
            yield Events.of(size.width - 1 - x, size.height - 1 - y, on, unwrap(block["t"]))

    return Source("AEDAT 2.0", parts, size)
