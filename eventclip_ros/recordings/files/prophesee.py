"""Prophesee's `.raw` (EVT 2.0, 2.1 and 3.0) and `.dat`.

The libraries that read these invent a sensor size, shift times, or refuse N-Cars.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from eventclip_ros.events.events import Events
from eventclip_ros.events.packets.evt3 import Evt3
from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.recordings.files.source import Source, Unwrapper, read_header, read_records
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.sensor import MAX_SIDE, Sensor
from eventclip_ros.support.errors import RecordingError

_ON, _TIME_HIGH = 1, 8
# An older header gives only the camera's system and its plugin. The numbers are OpenEB's.
_SENSORS = {
    Sensor(640, 480): ({21, 23, 25, 28, 29, 33, 34, 35, 40, 41, 151, 153, 161, 162}, "gen31?"),
    Sensor(1280, 720): ({26, 30, 31, 32, 39, 46, 48, 49, 50, 58, 154}, "gen41?|imx636"),
    Sensor(320, 320): ({59, 64}, "genx320"),
}


def open_raw(path: Path, _options: ReadOptions) -> Source:
    lines, offset = read_header(path, b"%")
    header = "\n".join(lines).lower()
    found = re.search(r"^(?:format evt|evt )([\d.]+)", header, re.MULTILINE)
    version = found[1].replace(".", "").rstrip("0") if found else None
    if version == "3":
        return Source("EVT 3.0", partial(_evt3, path, offset), _sensor_in(header))
    if version == "2":
        return Source(
            "EVT 2.0", partial(_evt2, path, offset, [("word", "<u4")]), _sensor_in(header)
        )
    if version == "21":
        # Sensors up to the IMX636 send the two halves of a word in the other order.
        order = re.search(r"endianness[ =](\w+)", header)
        legacy = order[1] == "legacy" if order else bool(re.search("imx636|gen41", header))
        halves = [("mask", "<u4"), ("word", "<u4")][:: -1 if legacy else 1]
        return Source("EVT 2.1", partial(_evt2, path, offset, halves), _sensor_in(header))
    named = f"it is in EVT {found[1]}" if found else "its header names no format"
    raise RecordingError(
        f"{named}, and EVT 2.0, 2.1 and 3.0 are read.\nConvert it with metavision_file_to_dat."
    )


def open_dat(path: Path, _options: ReadOptions) -> Source:
    lines, offset = read_header(path, b"%")
    if lines:
        with path.open("rb") as file:
            file.seek(offset)
            if file.read(2) not in (b"\x00\x08", b"\x0c\x08", b""):
                raise RecordingError("it is a .dat file of something other than pixel events")
        offset += 2
    elif path.stat().st_size:
        raise RecordingError("it lacks the header of a Prophesee .dat file")

    def parts() -> Iterator[Events]:
        unwrap = Unwrapper(32)
        for block in read_records(path, [("t", "<u4"), ("word", "<u4")], offset):
            word = block["word"]
            yield Events.of(word & 0x3FFF, word >> 14 & 0x3FFF, word >> 28 & 1, unwrap(block["t"]))

    return Source("Prophesee DAT", parts, _sensor_in("\n".join(lines).lower()))


def _sensor_in(header: str) -> Sensor | None:
    if geometry := re.search(r"geometry (\d+)x(\d+)", header):
        return Sensor(int(geometry[1]), int(geometry[2]))
    width, height = (re.search(rf"\b{side}[ =](\d+)", header) for side in ("width", "height"))
    if width and height:
        return Sensor(int(width[1]), int(height[1]))
    system = re.search(r"^system_id (\d+)", header, re.MULTILINE)
    for sensor, (systems, plugin) in _SENSORS.items():
        if system and int(system[1]) in systems:
            return sensor
        if not system and re.search(rf"^plugin_name hal_plugin_({plugin})_", header, re.MULTILINE):
            return sensor
    return None


def _evt3(path: Path, offset: int) -> Iterator[Events]:
    codec = Evt3()
    for words in read_records(path, "<u2", offset):
        yield codec.decode(Packet("evt3", words.data.cast("B"), Sensor(MAX_SIDE, MAX_SIDE))).events


def _evt2(path: Path, offset: int, layout: list[tuple[str, str]]) -> Iterator[Events]:
    """EVT 2.1 is EVT 2.0 with a mask of 32 pixels beside each word."""
    unwrap, high = Unwrapper(28), None
    for block in read_records(path, layout, offset):
        kind = block["word"] >> 28
        is_high = kind == _TIME_HIGH
        highs = np.r_[high or 0, unwrap(block["word"][is_high] & 0xFFFFFFF)]
        latest = np.cumsum(is_high)
        at = np.flatnonzero((kind <= _ON) & ((latest > 0) | (high is not None)))
        high = int(highs[-1]) if len(highs) > 1 else high
        along = np.zeros(1, np.int64)
        if len(layout) > 1:
            bits = np.unpackbits(block["mask"][at].view(np.uint8), bitorder="little")
            which, along = np.divmod(np.flatnonzero(bits), 32)
            at = at[which]
        word = block["word"][at]
        t_us = highs[latest[at]] << 6 | word >> 22 & 0x3F
        yield Events.of((word >> 11 & 0x7FF) + along, word & 0x7FF, word >> 28, t_us)
