"""The noise filter's loops. Each step has its own, so that those without state run on vectors.

A word describes an event, and its cell keeps the word of its last one.

| Bits | Hold |
|---|---|
| 0 to 3 | The pixel within the cell |
| 4 to 7 | The pixel that leads the cell in events |
| 8 to 11 | Its lead |
| 12 to 15 | The flags below |
| 32 to 63 | The time, which is enough for differences of under half an hour |
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Columns
from eventclip_ros.events.jit import kernel
from eventclip_ros.spec.sensor import Sensor

MASK_AGE_BITS = 23
"""Masks are forgotten after 8 to 17 s (in units of 2**23 µs), in case a pixel only saw a lamp."""
MARK_EVERY = 1024
"""The time of one flicker event in this many is kept."""

_ON, _PRESENT, _HAS_MASK, _FLICKERS = (1 << bit for bit in range(12, 16))
# A pixel is hot once it leads all the others of its cell together by this many events.
_HOT_LEAD = 16
# Lamps on 50 and 60 Hz mains brighten every 10 and 8.3 ms. These times since a cell's last rise
# part the same rise, an early one, a lamp's, a late one, and one that starts afresh.
_SPANS_US = (4001, 7501, 11_000, 44_000)
_SAME, _STEADY, _AFRESH = 0, 2, 4
_FLICKER_PERIODS = 4
_BLOCK = 1024

Words = NDArray[np.int64]


class Cells(NamedTuple):
    """Row by row."""

    columns: int
    words: Words
    masks: NDArray[np.int32]
    """A bit for each hot pixel, and above them the age."""
    rises: NDArray[np.int32]
    """[cells, 2]: when OFF last turned to ON, and how many such turns came at a lamp's period."""


def new_cells(sensor: Sensor) -> Cells:
    columns = (sensor.width + 3) // 4
    count = columns * ((sensor.height + 3) // 4)
    masks, rises = np.zeros(count, np.int32), np.zeros((count, 2), np.int32)
    return Cells(columns, np.zeros(count, np.int64), masks, rises)


def _majority_votes() -> NDArray[np.uint16]:
    """Boyer and Moore's: from a cell's lead and leader, and a new pixel, to the next ones."""
    lead, leader, pixel = np.indices((16, 16, 16), np.uint16).reshape(3, -1)
    leader = np.where(lead, leader, pixel)
    return (np.where(leader == pixel, lead + 1, lead - 1) << 8 | leader << 4).astype(np.uint16)


def _period_counts() -> NDArray[np.uint16]:
    """From a turn to ON or none, its span and a cell's count, to the count, a rise and the flag."""
    turn, span, count = np.indices((2, len(_SPANS_US) + 1, 2 * _FLICKER_PERIODS + 1))
    rise = turn * (span != _SAME)
    count = count * (span != _AFRESH) + rise * np.where(span == _STEADY, 1, -1)
    count = count.clip(0, 2 * _FLICKER_PERIODS)
    return np.stack([count, rise, _FLICKERS * (count >= _FLICKER_PERIODS)], -1).astype(np.uint16)


_VOTES, _PERIODS = _majority_votes(), _period_counts()


@kernel
def filter_events(
    events: Columns,
    cells: Cells,
    origin_us: int,
    support_us: int,
    out: Columns,
    marks_us: NDArray[np.int64],
    unmarked: int,
) -> tuple[int, int, int]:
    """Fill `out`, and return the numbers of events that are kept, hot and flicker."""
    xs, ys, ons, ts = events
    places, which = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint16)
    words, before = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int64)
    keep, kept, hot, flicker = np.empty(_BLOCK, np.uint8), 0, 0, 0
    for at in range(0, len(xs), _BLOCK):
        block = xs[at : at + _BLOCK], ys[at:], ons[at:], ts[at:]
        own = words[: len(block[0])]
        _describe(block, origin_us, cells.columns, places, own)
        hot += _vote(own, places, ts[at:], origin_us, cells, before)
        _find_support(own, before, support_us, keep)
        for i in which[: _find_flicker(own, before, places, cells, which)]:
            keep[i], marks_us[(unmarked + flicker) // MARK_EVERY] = 0, ts[at + i]
            flicker += 1
        kept = _copy(block, keep, out, kept)
    return kept, hot, flicker


@kernel
def _describe(
    events: Columns, origin_us: int, columns: int, places: NDArray[np.uint32], words: Words
) -> None:
    xs, ys, ons, ts = events
    for i in range(len(words)):
        x, y = np.uint32(xs[i]), np.uint32(ys[i])
        places[i] = (y >> 2) * np.uint32(columns) + (x >> 2)
        words[i] = ts[i] - origin_us << 32 | _PRESENT | _ON * ons[i] | (y & 3) << 2 | x & 3


@kernel
def _vote(
    words: Words,
    places: NDArray[np.uint32],
    ts: NDArray[np.int64],
    origin_us: int,
    cells: Cells,
    before: Words,
) -> int:
    """Put each word in its cell, and the last one in `before`. Count and clear a hot pixel's."""
    lasts, masks, hot = cells.words, cells.masks, 0
    for i in range(len(words)):
        cell, word = places[i], words[i]
        last, pixel = lasts[cell], word & 15
        if last & _HAS_MASK:
            if (ts[i] - origin_us >> MASK_AGE_BITS) - (masks[cell] >> 16) & 0xFF > 1:
                masks[cell], last = 0, last & ~_HAS_MASK
            elif masks[cell] >> pixel & 1:
                words[i], before[i], hot = 0, 0, hot + 1
                continue
        votes = np.int64(_VOTES[np.uint64(last & 0xFF0 | pixel)])
        if votes >= _HOT_LEAD << 8:
            age = ts[i] - origin_us >> MASK_AGE_BITS & 0xFF
            masks[cell] = masks[cell] & 0xFFFF | 1 << pixel | age << 16
            votes = votes & 0xF0 | _HAS_MASK
        before[i] = last
        words[i] = lasts[cell] = word | votes | last & (_HAS_MASK | _FLICKERS)
    return hot


@kernel
def _find_support(words: Words, before: Words, support_us: int, keep: NDArray[np.uint8]) -> None:
    for i in range(len(words)):
        word, last = words[i], before[i]
        recent = abs(np.int64(np.int32((word >> 32) - (last >> 32)))) < support_us
        # A sharp edge fires one pixel a few times in a row. More than that is no support.
        other = ((word ^ last) & 15 != 0) | (word & 0xF00 < 0x400)
        keep[i] = recent & other & (last & _PRESENT != 0) | (support_us < 1) & (word != 0)


@kernel
def _find_flicker(
    words: Words, before: Words, places: NDArray[np.uint32], cells: Cells, which: NDArray[np.uint16]
) -> int:
    """Fill `which` with the events that flicker, and return their number.

    Only a turn to ON can start flicker, so other events are passed over where there is none.
    """
    for i in range(len(words)):
        which[i] = (words[i] & ~before[i] & _ON | before[i] & _FLICKERS) != 0
    count = np.uint64(0)
    for i in range(len(words)):
        which[count], count = i, count + which[i]
    found, started = 0, len(words)
    for i in which[:count]:
        if _flickers(words[i], before[i], places[i], cells.words, cells.rises):
            which[found], found = i, found + 1
            if not before[i] & _FLICKERS:  # That cell's later words do not say so yet.
                started = int(np.int64(i))
                break
    for i in range(started + 1, len(words)):
        if words[i] and _flickers(words[i], before[i], places[i], cells.words, cells.rises):
            which[found], found = i, found + 1
    return found


@kernel
def _flickers(word: Any, last: Any, cell: Any, lasts: Words, rises: NDArray[np.int32]) -> bool:
    """A table makes the choices, which are too near to random for branches."""
    since_us = np.int64(np.int32((word >> 32) - rises[cell, 0]))
    span = np.uint64(0)
    for least_us in _SPANS_US:
        span += np.uint64(abs(since_us) >= least_us)
    turn = np.uint64(word & ~last & _ON != 0)
    periods, rise, flag = _PERIODS[turn, span, np.uint32(rises[cell, 1])]
    rises[cell, 0], rises[cell, 1] = rises[cell, 0] + rise * since_us, periods
    lasts[cell] = lasts[cell] & ~_FLICKERS | flag
    return bool(flag)


@kernel
def _copy(events: Columns, keep: NDArray[np.uint8], out: Columns, start: int) -> int:
    (xs, ys, ons, ts), (kept_xs, kept_ys, kept_ons, kept_ts), n = events, out, np.uint64(start)
    for i in range(len(xs)):
        kept_xs[n], kept_ys[n], kept_ons[n], kept_ts[n] = xs[i], ys[i], ons[i], ts[i]
        n += np.uint64(keep[i])
    return np.int64(n)  # type: ignore[return-value]
