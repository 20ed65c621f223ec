"""rosbag2's `.db3`."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from eventclip_ros.recordings.bags.storage import Message
from eventclip_ros.recordings.recording import CutOffError


class SqliteStorage:
    """Never writes to the bag, which may lie on a read-only disk."""

    def __init__(self, path: Path) -> None:
        # After a power loss the newest messages are in the log beside the file, which an
        # immutable database would not look at.
        logged = Path(f"{path}-wal").exists()
        self._uri = f"{path.resolve().as_uri()}?{'mode=ro' if logged else 'immutable=1'}"

    def _connect(self) -> closing[sqlite3.Connection]:
        database = sqlite3.connect(self._uri, uri=True, check_same_thread=False)
        database.execute("PRAGMA writable_schema = ON")  # Accepts a file shorter than it says.
        return closing(database)

    def topics(self) -> dict[str, str]:
        with self._connect() as database:
            return dict(database.execute("SELECT name, type FROM topics"))

    def messages(self, topic: str | None) -> Iterator[Message]:
        query = (
            "SELECT name, timestamp, data FROM messages CROSS JOIN topics ON topics.id = topic_id "
            "WHERE :topic IS NULL OR name = :topic ORDER BY messages.id"
        )
        with self._connect() as database:
            try:
                yield from map(Message._make, database.execute(query, {"topic": topic}))
            except sqlite3.DatabaseError as error:
                raise CutOffError("the rest of the database is missing or damaged") from error
