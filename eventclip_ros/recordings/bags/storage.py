"""What a bag's storage file provides."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol


class Message(NamedTuple):
    """A serialised message, and when the recorder received it."""

    topic: str
    received_ns: int
    data: bytes


class Storage(Protocol):
    """One file of a bag."""

    def topics(self) -> dict[str, str]:
        """Each topic's type, named as in ROS 2."""

    def messages(self, topic: str | None) -> Iterator[Message]:
        """One topic's messages, or all, as recorded. Ends in CutOffError if the file does."""
