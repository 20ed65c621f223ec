"""Prophesee's EVT 3.0: 16-bit words with the type in the top four bits."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from eventclip_ros.events.codec import NOWHERE, UNSET, Decoded, whole_words
from eventclip_ros.events.events import Columns, Events
from eventclip_ros.events.jit import kernel
from eventclip_ros.events.packet import Packet

ROW, EVENT, BASE, MASK_12, MASK_8, TIME_LOW, TIME_HIGH = 0, 2, 3, 4, 5, 6, 8
_RESERVED = 1 << 1 | 1 << 9 | 1 << 11 | 1 << 12 | 1 << 13

# A high word this many ticks (of 4096 µs) behind the last is a step back, not 16 s forward.
_STEP_BACK = 64

# Indices into the state that carries across packets. _HIGH counts on through wraps. _LOW is
# UNSET until a low word follows the first high word; _AHEAD is the ticks lost since _HIGH.
_HIGH, _LOW, _AHEAD, _ROW, _BASE, _POLARITY = range(6)


class Evt3:
    """Decodes `evt3`, extending its 24-bit time to 64 bits."""

    def __init__(self) -> None:
        self._state = np.array([UNSET, UNSET, 0, NOWHERE, NOWHERE, 0], np.int64)

    def resume(self, gap_us: int) -> None:
        self._state[_LOW:] = UNSET, gap_us >> 12, NOWHERE, NOWHERE, 0

    def decode(self, packet: Packet) -> Decoded:
        words, incomplete = whole_words(packet, np.uint16)
        if self._state[_LOW] == UNSET:
            words = words[_find_time(words, self._state) :]
            if self._state[_LOW] == UNSET:
                return Decoded(Events.empty(), None, incomplete)
        start_us = _first_time(words, self._state)
        events = Events.empty(_count(words))
        count, reserved = _decode(words, self._state, *packet.sensor, events.columns)
        end_us = int(self._state[_HIGH] << 12 | self._state[_LOW])
        skipped = incomplete + reserved + len(events) - count
        return Decoded(events[:count], (start_us, end_us), skipped)


@kernel
def _unwrap(high: int, word: int, behind: int) -> int:
    """The first count of ticks, from `behind` before `high` on, that ends in the word's 12 bits."""
    return high - behind + ((word - high + behind) & 0xFFF)


@kernel
def _find_time(words: NDArray[np.uint16], state: NDArray[np.int64]) -> int:
    """Follow the words up to the first low time after a high time, and return its index."""
    for i in range(len(words)):
        kind, value = words[i] >> 12, words[i] & 0xFFF
        if kind == TIME_HIGH:
            if state[_HIGH] == UNSET:
                state[_HIGH] = value
            else:
                # Take the wrap nearest to the host's estimate, but never go back a whole wrap.
                behind = min(max(state[_AHEAD], 0) + _STEP_BACK, 2048)
                state[_HIGH] = _unwrap(state[_HIGH] + max(state[_AHEAD], 0), value, behind)
            state[_AHEAD] = UNSET
        elif kind == TIME_LOW and state[_AHEAD] == UNSET:
            state[_LOW] = value
            return i
        elif kind == ROW:
            state[_ROW] = value & 0x7FF
    return len(words)


@kernel
def _first_time(words: NDArray[np.uint16], state: NDArray[np.int64]) -> int:
    """The time of the packet's first event or low word."""
    high, low = state[_HIGH], state[_LOW]
    for word in words:
        kind, value = word >> 12, word & 0xFFF
        if kind == TIME_HIGH:
            low = low if value == high & 0xFFF else 0
            high = _unwrap(high, value, _STEP_BACK)
        elif kind == TIME_LOW:
            low = value
            break
        elif EVENT <= kind <= MASK_8:
            break
    return high << 12 | low


@kernel
def _count(words: NDArray[np.uint16]) -> int:
    """The number of events, without branches so that it runs on vectors."""
    total = 0
    for i in range(len(words)):
        kind = words[i] >> 12
        bits = words[i] & ((kind == MASK_12) * 0xFFF + (kind == MASK_8) * 0xFF)
        bits -= bits >> 1 & 0x555
        bits = (bits & 0x333) + (bits >> 2 & 0x333)
        total += (bits & 0xF) + (bits >> 4 & 0xF) + (bits >> 8) + (kind == EVENT)
    return total


@kernel
def _decode(
    words: NDArray[np.uint16], state: NDArray[np.int64], width: int, height: int, out: Columns
) -> tuple[int, int]:
    """Fill `out`, and return the numbers of events and of reserved words."""
    xs, ys, ons, ts = out
    high, low, y = state[_HIGH], state[_LOW], state[_ROW]
    base, polarity = state[_BASE], state[_POLARITY]
    t_us = high << 12 | low
    n, one = np.uint64(0), np.uint64(1)  # Unsigned indices need no test for negative values.
    reserved = 0
    for word in words:
        kind, value = word >> 12, word & 0xFFF
        if kind == EVENT:
            x = value & 0x7FF
            if x < width and y < height:
                xs[n], ys[n], ons[n], ts[n] = x, y, value >> 11, t_us
                n += one
        elif kind == ROW:
            y = value & 0x7FF
        elif kind == TIME_LOW:
            low = value
            t_us = high << 12 | low
        elif MASK_12 <= kind <= MASK_8:
            mask = value if kind == MASK_12 else value & 0xFF
            while mask:
                x = base + trailing_zeros(mask)
                mask &= mask - 1
                if x < width and y < height:
                    xs[n], ys[n], ons[n], ts[n] = x, y, polarity, t_us
                    n += one
            base += 12 if kind == MASK_12 else 8
        elif kind == BASE:
            base, polarity = value & 0x7FF, value >> 11
        elif kind == TIME_HIGH:
            high = _unwrap(high, value, _STEP_BACK)
            t_us = high << 12 | low
        else:
            reserved += _RESERVED >> kind & 1
    state[_HIGH], state[_LOW], state[_ROW] = high, low, y
    state[_BASE], state[_POLARITY] = base, polarity
    return np.int64(n), reserved  # type: ignore[return-value]


def encode_evt3(events: Events, start_us: int, end_us: int) -> bytes:
    """A packet that stands alone, with time words at both ends as a sensor sends them."""
    return _encode(events.columns, start_us, end_us).tobytes()


@kernel
def _encode(columns: Columns, start_us: int, end_us: int) -> NDArray[np.uint16]:
    xs, ys, ons, ts = columns
    words = np.empty(4 * len(xs) + 4, np.uint16)
    words[0] = TIME_HIGH << 12 | start_us >> 12 & 0xFFF
    words[1] = TIME_LOW << 12 | start_us & 0xFFF
    n, now, y = 2, start_us, NOWHERE
    for i in range(len(xs) + 1):
        t_us = ts[i] if i < len(xs) else end_us
        if t_us >> 12 != now >> 12:
            words[n] = TIME_HIGH << 12 | t_us >> 12 & 0xFFF
            n += 1
        if t_us != now:
            words[n] = TIME_LOW << 12 | t_us & 0xFFF
            n += 1
        now = t_us
        if i == len(xs):
            break
        if ys[i] != y:
            y = ys[i]
            words[n] = ROW << 12 | y
            n += 1
        words[n] = EVENT << 12 | ons[i] << 11 | xs[i]
        n += 1
    return words[:n]
