"""jAER's AEDAT 2.0, from a DAVIS, a DVS128 or a DVS640."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.recordings.files.source import Source, Unwrapper, read_header, read_records
from eventclip_ros.recordings.recording import CutOffError, ReadOptions
from eventclip_ros.spec.sensor import Sensor

_RECORD = [("address", ">u4"), ("t", ">u4")]
_CHIPS = {
    "dvs128": Sensor(128, 128),
    "tmpdiff128": Sensor(128, 128),
    "davis128": Sensor(128, 128),
    "davis208": Sensor(208, 192),
    "davis240": Sensor(240, 180),
    "davis346": Sensor(346, 260),
    "davis640": Sensor(640, 480),
    "dvs640": Sensor(640, 480),
}
# In a file of several DAVIS cameras, these bits of an event's address give its camera.
_CAMERA = 0x3FF


class _Bits(NamedTuple):
    """Masks of an address. With a bit of `other` it is a picture's, the IMU's or a trigger."""

    x: int
    y: int
    polarity: int
    other: int
    on: int = 1
    sensor: Sensor | None = None


_DAVIS = _Bits(x=0x003FF000, y=0x7FC00000, polarity=0x800, other=0x80000400)
_DVS128 = _Bits(x=0x00FE, y=0x7F00, polarity=1, other=0xFFFF8000, on=0, sensor=Sensor(128, 128))
_DVS640 = _Bits(x=0x007FE, y=0xFF800, polarity=1, other=0xFFF00000, sensor=Sensor(640, 480))


def open_aedat2(path: Path, options: ReadOptions) -> Source:
    lines, offset = read_header(path, b"#")
    chip = " ".join(line for line in lines if line.startswith("AEChip")).lower()
    first = np.zeros(0, np.uint32)
    with suppress(CutOffError, StopIteration):
        first = next(read_records(path, _RECORD, offset))["address"]
    bits, camera = _bits_of(chip, first), None
    if bits is _DAVIS and "multi" in chip:
        cameras = np.unique(first[first & bits.other == 0] & _CAMERA)
        camera = int(options.choose_topic([str(number) for number in cameras] or ["0"]))

    def parts() -> Iterator[Events]:
        unwrap = Unwrapper(32)
        for block in read_records(path, _RECORD, offset):
            own = block["address"] & bits.other == 0
            block = block[own if camera is None else own & (block["address"] & _CAMERA == camera)]
            x, y, p = ((block["address"] & mask) // (mask & -mask) for mask in bits[:3])
            yield Events.of(x, y, p == bits.on, unwrap(block["t"]))

    sensor = next((size for name, size in _CHIPS.items() if name in chip), bits.sensor)
    return Source("AEDAT 2.0", parts, sensor, mirrored="xy")


def _bits_of(chip: str, addresses: NDArray[Any]) -> _Bits:
    """Where the chip's name does not tell, the bits that are in use do."""
    if "dvs128" in chip or "tmpdiff128" in chip:
        return _DVS128
    events = addresses[addresses < 1 << 31]
    if not len(events) or np.median(events) >= 1 << 22 or not (events & _CAMERA).any():
        return _DAVIS
    return _DVS640 if "640" in chip or np.quantile(events, 0.9) >= 1 << 15 else _DVS128
