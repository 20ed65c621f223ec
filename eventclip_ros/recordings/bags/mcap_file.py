"""rosbag2's `.mcap`."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcap import records
from mcap.exceptions import McapError
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader
from zstandard import ZstdError

from eventclip_ros.recordings.bags.storage import Message
from eventclip_ros.recordings.recording import CutOffError

_MAGIC = b"\x89MCAP0\r\n"


class McapStorage:
    """Uses the summary only to list the topics quickly."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._types: dict[str, str] = {}

    def topics(self) -> dict[str, str]:
        with self._path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it does not begin as an MCAP file does")
            file.seek(-len(_MAGIC), 2)
            finished = file.read() == _MAGIC
            file.seek(0)
            if finished and (summary := SeekingReader(file).get_summary()) and summary.channels:
                names = {key: schema.name for key, schema in summary.schemas.items()}
                return {c.topic: names.get(c.schema_id, "") for c in summary.channels.values()}
        with suppress(CutOffError):
            for _ in self.messages(""):
                pass
        return self._types

    def messages(self, topic: str | None) -> Iterator[Message]:
        names: dict[int, str] = {}
        topics: dict[int, str] = {}
        size = self._path.stat().st_size
        with self._path.open("rb") as file:
            try:
                for record in StreamReader(file, record_size_limit=size).records:
                    if isinstance(record, records.Message):
                        if topic in (None, name := topics[record.channel_id]):
                            yield Message(name, record.log_time, record.data)
                    elif isinstance(record, records.Schema):
                        names[record.id] = record.name
                    elif isinstance(record, records.Channel):
                        topics[record.id] = record.topic
                        self._types[record.topic] = names.get(record.schema_id, "")
                    elif isinstance(record, records.DataEnd):
                        return
            except (McapError, ZstdError, struct.error, RuntimeError, KeyError) as error:
                raise CutOffError("the rest is an incomplete or damaged record") from error
