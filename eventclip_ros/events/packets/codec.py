"""What the decoders of all encodings have in common."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.events.packets.packet import Packet

UNSET = -1
"""In a decoder's state: not seen since the start, or since packets went missing."""

NOWHERE = 1 << 15
"""A coordinate off every sensor, which drops events until a word sets the real one."""


class Decoded(NamedTuple):
    """One packet's events, the sensor time that it covers, and what was wrong in it."""

    events: Events
    span_us: tuple[int, int] | None
    """None if the packet gives no time."""
    skipped: int
    """Reserved words, incomplete words, and events off the sensor."""


class Codec(Protocol):
    """Decodes one encoding, carrying its state from packet to packet."""

    def decode(self, packet: Packet) -> Decoded: ...

    def resume(self, gap_us: int) -> None:
        """Packets are missing, and about this much time has passed since the last one."""


def whole_words(packet: Packet, dtype: DTypeLike) -> tuple[NDArray[Any], int]:
    """View the payload as words. The second value is 1 if an incomplete word is left over."""
    count, rest = divmod(len(packet.data), np.dtype(dtype).itemsize)
    # Read-only whatever the source, so that Numba compiles each kernel for one type.
    return np.frombuffer(memoryview(packet.data).toreadonly(), dtype, count), int(rest > 0)


def spanned_by(events: Events, skipped: int) -> Decoded:
    """The result for an encoding that has no time but its events'."""
    span_us = (int(events.t_us[0]), int(events.t_us[-1])) if len(events) else None
    return Decoded(events, span_us, skipped)
