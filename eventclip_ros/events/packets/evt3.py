"""Prophesee's EVT 3.0: 16-bit words with the type in the top four bits."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from eventclip_ros.events.events import Columns, Events
from eventclip_ros.events.jit import kernel
from eventclip_ros.events.packets.codec import NOWHERE, UNSET, Decoded, whole_words
from eventclip_ros.events.packets.packet import Packet

ROW, EVENT, BASE, MASK_12, MASK_8, TIME_LOW, TIME_HIGH = 0, 2, 3, 4, 5, 6, 8
_RESERVED = (1, 9, 11, 12, 13)

# A high word this many ticks (of 4096 µs) behind the last is a step back, not 16 s forward.
_STEP_BACK = 64

# Indices into the state that carries across packets. _HIGH counts on through wraps. _LOW is
# UNSET until a low word follows the first high word; _AHEAD is the ticks lost since _HIGH.
_HIGH, _LOW, _AHEAD, _ROW, _BASE, _POLARITY = range(6)

# While a block of words is decoded, one number holds the current event in fields of 12 bits: x with
# the polarity, y, the low time, and above them the high time since the block began. The three usual
# words each replace a field. Tables do that, since their order would defeat a branch predictor.
_BLOCK = 2048
_Y, _TIME = 12, 24
_FACTORS = np.zeros(16, np.int64)
_FACTORS[[EVENT, ROW, TIME_LOW]] = 1, 1 << _Y, 1 << _TIME
_TAKEN = 0xFFF * _FACTORS & ~(0x800 << _Y)
_KEPT = ~(0xFFF * _FACTORS)
_UNUSUAL = np.zeros(16, np.int64)
_UNUSUAL[[BASE, MASK_12, MASK_8, TIME_HIGH, *_RESERVED]] = 0xFFFF


class Evt3:
    """Decodes `evt3`, extending its 24-bit time to 64 bits."""

    def __init__(self) -> None:
        self._state = np.array([UNSET, UNSET, 0, NOWHERE, NOWHERE, 0], np.int64)
        self._timed = False

    def resume(self, gap_us: int) -> None:
        self._state[_LOW:] = UNSET, gap_us >> 12, NOWHERE, NOWHERE, 0
        self._timed = False

    def decode(self, packet: Packet) -> Decoded:
        words, incomplete = whole_words(packet, np.uint16)
        if not self._timed:
            words = words[_find_time(words, self._state) :]
            self._timed = self._state[_LOW] != UNSET
            if not self._timed:
                return Decoded(Events.empty(), None, incomplete)
        columns, start_us, end_us, skipped = _decode(words, self._state, *packet.sensor)
        return Decoded(Events(*columns), (start_us, end_us), incomplete + skipped)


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
    total = np.uint32(0)
    for i in range(len(words)):
        word = words[i]
        kind = np.uint16(word >> 12)
        bits = np.uint16(word & (0xFFF if kind == MASK_12 else 0xFF if kind == MASK_8 else 0))
        bits = np.uint16(bits - (bits >> 1 & 0x555))
        bits = np.uint16((bits & 0x333) + (bits >> 2 & 0x333))
        bits = np.uint16((bits & 0xF) + (bits >> 4 & 0xF) + (bits >> 8) + (kind == EVENT))
        total = np.uint32(total + bits)
    return np.int64(total)  # type: ignore[return-value]


@kernel
def _decode(
    words: NDArray[np.uint16], state: NDArray[np.int64], width: int, height: int
) -> tuple[Columns, int, int, int]:
    """The events, the first and the last time, and the number of words and events skipped."""
    start_us, total = _first_time(words, state), _count(words)
    xs, ys = np.empty(total, np.uint16), np.empty(total, np.uint16)
    ons, ts = np.empty(total, np.uint8), np.empty(total, np.int64)
    packed, n, reserved = np.empty(min(12 * _BLOCK, total) + 2, np.int64), 0, 0
    for at in range(0, len(words), _BLOCK):
        origin_us = state[_HIGH] << 12
        count, bad = _pack(words[at : at + _BLOCK], state, packed)
        n += _unpack(packed[:count], origin_us, width, height, xs[n:], ys[n:], ons[n:], ts[n:])
        reserved += bad
    end_us = state[_HIGH] << 12 | state[_LOW]
    return (xs[:n], ys[:n], ons[:n], ts[:n]), start_us, end_us, reserved + total - n


@kernel
def _pack(
    words: NDArray[np.uint16], state: NDArray[np.int64], packed: NDArray[np.int64]
) -> tuple[int, int]:
    """Fill `packed`, and return the numbers of events and of reserved words."""
    high, base, polarity = state[_HIGH], state[_BASE], state[_POLARITY]
    now = state[_LOW] << _TIME | min(state[_ROW], 0xFFF) << _Y
    same_high = TIME_HIGH << 12 | high & 0xFFF  # Sensors repeat it all the time.
    n, reserved = np.uint64(0), 0  # Unsigned indices need no test for negative values.
    for word in words:
        kind = np.uint64(word >> 12)
        now = now & _KEPT[kind] | np.int64(word) * _FACTORS[kind] & _TAKEN[kind]
        packed[n] = now
        n += np.uint64(kind == EVENT)
        if _UNUSUAL[kind] & (word ^ same_high):
            value = np.int64(word & 0xFFF)
            if MASK_12 <= word >> 12 <= MASK_8:
                length = 12 - 4 * (np.int64(word >> 12) - MASK_12)
                mask = value & (1 << max(min(length, 0x800 - base), 0)) - 1
                first = now & ~0xFFF | polarity << 11 | base
                for _ in range(2):  # Most masks have no more.
                    packed[n] = first + trailing_zeros(mask)
                    n += np.uint64(mask != 0)
                    mask &= mask - 1
                while mask:
                    packed[n] = first + trailing_zeros(mask)
                    n += np.uint64(1)
                    mask &= mask - 1
                base += length
            elif word >> 12 == BASE:
                base, polarity = value & 0x7FF, value >> 11
            elif word >> 12 == TIME_HIGH:
                before, high = high, _unwrap(high, word & 0xFFF, _STEP_BACK)
                now, same_high = now + (high - before << _TIME + 12), np.int64(word)
            else:
                reserved += 1
    state[_HIGH], state[_LOW], state[_ROW] = high, now >> _TIME & 0xFFF, now >> _Y & 0xFFF
    state[_BASE], state[_POLARITY] = base, polarity
    return np.int64(n), reserved  # type: ignore[return-value]


@kernel
def _unpack(
    packed: NDArray[np.int64],
    origin_us: int,
    width: int,
    height: int,
    xs: NDArray[np.uint16],
    ys: NDArray[np.uint16],
    ons: NDArray[np.uint8],
    ts: NDArray[np.int64],
) -> int:
    """Fill the columns with the events that lie on the sensor, and return their number."""
    n, off_sensor = len(packed), 0
    for i in range(n):
        off_sensor |= width - 1 - (packed[i] & 0x7FF) | height - 1 - (packed[i] >> _Y & 0xFFF)
    if off_sensor < 0:
        packed = packed[(packed & 0x7FF < width) & (packed >> _Y & 0xFFF < height)]
        n = len(packed)
    for i in range(n):
        xs[i], ys[i] = packed[i] & 0x7FF, packed[i] >> _Y & 0xFFF
    for i in range(n):
        ons[i], ts[i] = packed[i] >> 11 & 1, origin_us + (packed[i] >> _TIME)
    return n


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
