"""ROS 2 bags, read with no ROS install."""

import re
from collections.abc import Iterator
from pathlib import Path

from rosbags.rosbag2 import Reader, ReaderError

from eventclip_ros.events.decoder import PacketDecoder
from eventclip_ros.events.events import Chunk
from eventclip_ros.events.packet import PACKET_TYPES, parse_packet
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.errors import PacketError, RecordingError


def read_bag(path: Path, options: ReadOptions) -> Iterator[Chunk]:
    # The storage files describe themselves, whereas real metadata.yaml files are often wrong.
    files = [path] if path.is_file() else [*path.glob("*.db3"), *path.glob("*.mcap")]
    if not files:
        raise RecordingError(f"{path} holds no .db3 or .mcap file, so it is not a ROS 2 bag")
    decoder = PacketDecoder()
    try:
        for file in sorted(files, key=lambda f: [int(n) for n in re.findall(r"\d+", f.stem)]):
            with Reader(file) as reader:
                found = [c for c in reader.connections if c.msgtype in PACKET_TYPES]
                wanted = [c for c in found if options.topic in (None, c.topic)]
                if len({c.topic for c in wanted}) != 1:
                    topics = ", ".join(c.topic for c in found) or "none"
                    raise RecordingError(
                        f"{path}: choose with --topic among its event topics: {topics}"
                    )
                for _, _, message in reader.messages(wanted):
                    if chunk := decoder.decode(parse_packet(message)):
                        yield chunk
    except (ReaderError, PacketError) as error:
        raise RecordingError(f"{path}: {error}") from error
