"""iniVation's compressed encoding: 16-bit words, timed from each packet's `time_base`."""

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Columns, Events
from eventclip_ros.events.jit import kernel
from eventclip_ros.events.packets.codec import NOWHERE, Decoded, whole_words
from eventclip_ros.events.packets.packet import Packet

TIME_HIGH, TIME_LOW, COLUMN, EVENT, BASE, MASK_8 = range(6)


class LibcaerCmp:
    """Decodes `libcaer_cmp`."""

    def __init__(self) -> None:
        self.resume(0)

    def resume(self, gap_us: int) -> None:
        self._state = np.array([NOWHERE, NOWHERE, 0], np.int64)

    def decode(self, packet: Packet) -> Decoded:
        words, incomplete = whole_words(packet, np.uint16)
        base_us = packet.time_base_ns // 1000
        events = Events.empty(_count(words))
        count, reserved = _decode(words, self._state, base_us, *packet.sensor, events.columns)
        end_us = int(events.t_us[count - 1]) if count else base_us
        skipped = incomplete + reserved + len(events) - count
        return Decoded(events[:count], (base_us, end_us), skipped)


@kernel
def _count(words: NDArray[np.uint16]) -> int:
    total = 0
    for i in range(len(words)):
        total += words[i] >> 12 == EVENT
        for bit in range(8):
            total += (words[i] >> 12 == MASK_8) & words[i] >> bit
    return total


@kernel
def _decode(
    words: NDArray[np.uint16],
    state: NDArray[np.int64],
    base_us: int,
    width: int,
    height: int,
    out: Columns,
) -> tuple[int, int]:
    """Fill `out`, and return the numbers of events and of reserved words."""
    xs, ys, ons, ts = out
    x, base, polarity = state
    n = reserved = high = low = 0
    for word in words:
        kind, value = word >> 12, word & 0xFFF
        if kind == EVENT:
            if x < width and value & 0x7FF < height:
                xs[n], ys[n], ons[n], ts[n] = x, value & 0x7FF, value >> 11, base_us + high + low
                n += 1
        elif kind == COLUMN:
            x = value & 0x7FF
        elif kind == TIME_LOW:
            low = value
        elif kind == TIME_HIGH:
            high = value << 12
        elif kind == BASE:
            base, polarity = value & 0x7FF, value >> 11
        elif kind == MASK_8:
            for bit in range(8):
                if value >> bit & 1 and x < width and base + bit < height:
                    xs[n], ys[n], ons[n], ts[n] = x, base + bit, polarity, base_us + high + low
                    n += 1
            base += 8
        else:
            reserved += 1
    state[0], state[1], state[2] = x, base, polarity
    return n, reserved
