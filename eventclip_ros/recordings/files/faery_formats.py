"""AEDAT 4 and Event Stream (`.es`), through faery."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import faery
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.recordings.files.source import Source
from eventclip_ros.recordings.recording import CutOffError, Picture, ReadOptions
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import RecordingError


def _check_aedat4_header(path: Path) -> None:
    """faery trusts this FlatBuffer, and ends the whole process if it is damaged."""

    def number(kind: str, at: int) -> int:
        return struct.unpack_from(f"<{kind}", header, at if at >= 0 else len(header))[0]

    with path.open("rb") as file:
        header = file.read(min(int.from_bytes(file.read(18)[14:], "little"), 1 << 24))
    try:
        table = number("I", 0)
        offsets = [number("H", table - number("i", table) + 4 + 2 * field) for field in range(3)]
        number("q", table + max(offsets[:2]))
        text = table + offsets[2] + number("I", table + offsets[2])
        (description,) = struct.unpack_from(f"{number('I', text)}s", header, text + 4)
        description.decode()
    except (struct.error, UnicodeDecodeError) as error:
        raise RecordingError("its header is damaged") from error


def open_aedat4(path: Path, options: ReadOptions) -> Source:
    _check_aedat4_header(path)
    with faery.aedat.Decoder(path) as decoder:
        sizes = {str(t.id): t.dimensions for t in decoder.tracks() if t.data_type == "events"}
    if not sizes:
        raise RecordingError("it has no stream of events")
    stream = options.choose_topic(sizes)

    def packets() -> Iterator[tuple[Any, Any]]:
        with faery.aedat.Decoder(path) as decoder:
            try:
                yield from decoder
            except RuntimeError as error:
                raise CutOffError("the rest is an incomplete or damaged packet") from error

    def parts() -> Iterator[Events]:
        return (_events(packet) for track, packet in packets() if str(track.id) == stream)

    def pictures() -> Iterator[Picture]:
        frames = (packet for track, packet in packets() if track.data_type == "frame")
        return (Picture(1000 * f.t, 1000 * f.t, f.pixels.view) for f in frames)

    return Source("AEDAT 4", parts, Sensor(*sizes[stream]), pictures)


def open_event_stream(path: Path, _options: ReadOptions) -> Source:
    with faery.es.Decoder(path, 0) as decoder:
        kind, size = decoder.event_type, decoder.dimensions
    if kind not in ("dvs", "atis"):
        raise RecordingError(f"it holds {kind} events, not changes of brightness")

    def parts() -> Iterator[Events]:
        with faery.es.Decoder(path, 0) as decoder:
            for packet in decoder:
                changes = packet if kind == "dvs" else packet[~packet["exposure"]]
                changes["y"] = size[1] - 1 - changes["y"]  # The format counts from the bottom.
                yield _events(changes, "on" if kind == "dvs" else "polarity")

    return Source("Event Stream", parts, Sensor(*size))


def _events(packet: NDArray[Any], polarity: str = "on") -> Events:
    return Events.of(packet["x"], packet["y"], packet[polarity], packet["t"])
