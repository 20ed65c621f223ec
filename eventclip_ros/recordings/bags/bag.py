"""A bag's event topic as chunks, through the decoder that the windower uses."""

import functools
import heapq
import itertools
import logging
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import zstandard

from eventclip_ros.events.events import Chunk
from eventclip_ros.events.packets.decoder import PacketDecoder
from eventclip_ros.events.packets.packet import EVENT_TYPES, Packet, parse_packet, topics_beside
from eventclip_ros.recordings.bags.ahead import read_ahead
from eventclip_ros.recordings.bags.gaps import with_signs_of_life
from eventclip_ros.recordings.bags.images import camera_topic, picture_of
from eventclip_ros.recordings.bags.mcap_file import McapStorage
from eventclip_ros.recordings.bags.ros1 import Ros1Storage
from eventclip_ros.recordings.bags.sqlite import SqliteStorage
from eventclip_ros.recordings.bags.storage import Message, Storage
from eventclip_ros.recordings.recording import CutOffError, Picture, ReadOptions, Recording
from eventclip_ros.support.errors import PacketError, RecordingError

_STORAGES: dict[str, Callable[[Path], Storage]] = {
    ".db3": SqliteStorage,
    ".mcap": McapStorage,
    ".bag": Ros1Storage,
    ".active": Ros1Storage,
}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_log = logging.getLogger(__name__)


def open_bag(path: Path, options: ReadOptions) -> Recording:
    bag = Bag(path, options)
    return Recording(
        path,
        "ROS 1 bag" if bag.ros1 else "ROS 2 bag",
        lambda: read_ahead(with_signs_of_life(bag.chunks(), bag.signs_ns())),
        bag.lead_ns,
        bag.pictures,
        of_packets=True,
    )


def _suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".zstd")).suffix


class Bag:
    """One or more storage files, read in their order."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path, self._options = path, options
        self._plain_files: dict[Path, Path] = {}
        self._unpacking = threading.Lock()
        # The storage files describe themselves, whereas metadata.yaml is often wrong or missing.
        found = [
            file
            for file in (path.iterdir() if path.is_dir() else [path])
            if _suffix(file) in _STORAGES
        ]
        self._files = sorted(
            (f for f in found if not f.name.startswith("._") and f.with_suffix("") not in found),
            key=lambda file: ([int(number) for number in re.findall(r"\d+", file.stem)], file.name),
        )
        if not self._files:
            raise RecordingError("it is no bag, which would have a .db3, .mcap or .bag file")
        self.ros1 = _STORAGES[_suffix(self._files[0])] is Ros1Storage

    def chunks(self) -> Iterator[Chunk]:
        decoder, refusal = PacketDecoder(), None

        def readable() -> Iterator[Packet]:
            nonlocal refusal
            for type_name, message in self._messages():
                try:
                    yield self._packet(type_name, message)
                except PacketError as error:
                    refusal = error

        for run in decoder.runs(readable()):
            try:
                if chunk := decoder.decode(*run):
                    yield chunk
            except PacketError as error:
                refusal = error
        counts = decoder.counts
        if refusal and not counts.events:
            raise RecordingError(str(refusal))
        if refusal:
            _log.warning(
                "%s: skipped %d packets: %s", self._path, max(counts.refused_packets, 1), refusal
            )
        if counts.lost_packets:
            _log.warning(
                "%s: %d packets were lost while recording", self._path, counts.lost_packets
            )

    def packets(self) -> Iterator[Packet]:
        return itertools.starmap(self._packet, self._messages())

    def lead_ns(self) -> int:
        with closing(self._storages()) as storages:
            first = next(next(storages).messages(None), None)
        first_packet = next(self._messages(), None)
        return (
            max(first_packet[1].received_ns - first.received_ns, 0) if first and first_packet else 0
        )

    def pictures(self) -> Iterator[Picture]:
        types: dict[str, str] = {}
        for storage in self._storages():
            types |= storage.topics()
            if topic := camera_topic(types, self._options.rgb_topic):
                for message in storage.messages(topic):
                    arrived_ns = message.received_ns - self._late_ns
                    yield picture_of(self._plain(message), types[topic], arrived_ns, ros1=self.ros1)

    def signs_ns(self) -> Iterator[int]:
        """When any message of the event camera came, on the clock of the packets' stamps."""
        types: dict[str, str] = {}
        for storage in self._storages():
            with suppress(CutOffError):
                types |= storage.topics()
                if events := {name for name, kind in types.items() if kind in EVENT_TYPES}:
                    topic = self._options.choose_topic(events)
                    own = (name for name in (topic, *topics_beside(topic)) if name in types)
                    times = [(m.received_ns for m in storage.messages(name)) for name in own]
                    yield from (t_ns - self._late_ns for t_ns in heapq.merge(*times))

    @functools.cached_property
    def _late_ns(self) -> int:
        """How the recorder's clock stands to the packets' stamps."""
        first = itertools.islice(self._messages(), 100)
        return min(m.received_ns - self._packet(kind, m).stamp_ns for kind, m in first)

    def _plain(self, message: Message) -> bytes:
        if not self.ros1 and message.data.startswith(_ZSTD_MAGIC):
            return zstandard.ZstdDecompressor().decompressobj().decompress(message.data)
        return message.data

    def _packet(self, type_name: str, message: Message) -> Packet:
        packet = parse_packet(self._plain(message), type_name, ros1=self.ros1)
        if self._options.sensor and not packet.sensor.supported:
            return replace(packet, sensor=self._options.sensor)
        return packet

    def _messages(self) -> Iterator[tuple[str, Message]]:
        types: dict[str, str] = {}
        events: set[str] = set()
        cut_off = None
        for number, storage in enumerate(self._storages()):
            try:
                if number and not self._files[number].stat().st_size:
                    raise CutOffError(f"{self._files[number].name} is empty")
                types |= storage.topics()
                events = {topic for topic, type_name in types.items() if type_name in EVENT_TYPES}
                if events:
                    topic = self._options.choose_topic(events)
                    yield from ((types[topic], message) for message in storage.messages(topic))
            except CutOffError as error:
                cut_off = error  # The files after a damaged one are still whole.
        if not events:
            raise RecordingError(
                f"none of its topics holds events: {', '.join(types) or 'it has none'}"
            )
        if cut_off:
            raise cut_off

    def _storages(self) -> Generator[Storage, None, None]:
        for file in self._files:
            zipped = file.suffix.lower() == ".zstd"
            yield _STORAGES[_suffix(file)](self._unpacked(file) if zipped else file)

    def _unpacked(self, file: Path) -> Path:
        """Once for all passes, into a file that goes when this object does."""
        with self._unpacking:
            if file not in self._plain_files:
                plain = tempfile.NamedTemporaryFile()  # noqa: SIM115
                weakref.finalize(self, plain.close)
                with zstandard.open(file) as packed:
                    shutil.copyfileobj(packed, plain)
                plain.flush()
                self._plain_files[file] = Path(plain.name)
        return self._plain_files[file]
