"""ROS 1's `.bag`, format 2.0. rosbags reads only those whose index was written."""

import bz2
import io
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import lz4.frame

from eventclip_ros.recordings.bags.storage import Message
from eventclip_ros.recordings.recording import CutOffError

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"
_DECOMPRESS: dict[bytes, Callable[[bytes], bytes]] = {
    b"bz2": bz2.decompress,
    b"lz4": lz4.frame.decompress,
}
_LONGEST_RECORD = 1 << 30


class Ros1Storage:
    """Uses the index only to list the topics quickly."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def topics(self) -> dict[str, str]:
        types = {}
        with self._path.open("rb") as file, suppress(CutOffError):
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it does not begin as a ROS 1 bag does")
            for fields, data in _records(file):
                if b"index_pos" in fields:
                    index = int.from_bytes(fields[b"index_pos"], "little")
                    if file.tell() < index < self._path.stat().st_size:
                        file.seek(index)
                elif fields[b"op"] == _CONNECTION:
                    types[fields[b"topic"].decode()] = (
                        _fields(data)[b"type"].decode().replace("/", "/msg/")
                    )
        return types

    def messages(self, topic: str | None) -> Iterator[Message]:
        topics, finished = {}, False
        with self._path.open("rb") as file:
            file.seek(len(_MAGIC))
            for fields, data in _records(file):
                finished |= b"chunk_pos" in fields  # The records at the very end of a closed bag.
                if fields[b"op"] == _CONNECTION:
                    topics[fields[b"conn"]] = fields[b"topic"].decode()
                elif fields[b"op"] == _MESSAGE and topic in (None, name := topics[fields[b"conn"]]):
                    seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
                    yield Message(name, seconds * 10**9 + nanoseconds, data)
        if not finished:
            raise CutOffError("the bag was never closed")


def _records(file: IO[bytes]) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    """Each record's header fields and data, with chunks opened."""
    while length := file.read(4):
        fields = _fields(_read(file, length))
        if b"op" not in fields:
            raise CutOffError("the rest is damaged")
        if fields[b"op"] != _CHUNK:
            yield fields, _read(file, file.read(4))
        elif fields[b"compression"] == b"none":
            file.read(4)  # Its records follow, whether or not its length was ever filled in.
        elif data := _read(file, file.read(4)):
            yield from _records(io.BytesIO(_DECOMPRESS[fields[b"compression"]](data)))


def _read(file: IO[bytes], length_bytes: bytes) -> bytes:
    length = int.from_bytes(length_bytes, "little")
    if len(length_bytes) < 4 or length > _LONGEST_RECORD or len(data := file.read(length)) < length:
        raise CutOffError("the rest is an incomplete record")
    return data


def _fields(header: bytes) -> dict[bytes, bytes]:
    fields, at = {}, 0
    while at < len(header):
        end = at + 4 + int.from_bytes(header[at : at + 4], "little")
        name, _, fields[name] = header[at + 4 : end].partition(b"=")
        at = end
    return fields
