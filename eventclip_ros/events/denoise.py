"""Removes what a real sensor adds to a scene: hot pixels, background noise and mains flicker.

The filter goes event by event, so its output does not depend on where packets end. Its state is
kept for cells of 4×4 pixels, which fits a processor's cache even for an HD sensor.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Columns, Events
from eventclip_ros.events.jit import kernel
from eventclip_ros.spec.sensor import Sensor

# A pixel is hot once it leads all the others of its cell together by this many events.
_HOT_LEAD = 16
# Masks are forgotten after 8 to 17 s (in units of 2**23 µs), in case a pixel only saw a lamp.
_MASK_AGE_BITS = 23
# Lamps on 50 and 60 Hz mains brighten every 10 and 8.3 ms.
_LEAST_PERIOD_US, _MOST_PERIOD_US, _SAME_RISE_US = 7500, 11000, 4000
_FLICKER_PERIODS = 4
# The time of one flicker event in this many is kept.
_MARK_EVERY = 1024

# A cell's fields. Times keep their low 32 bits, enough for differences of under half an hour.
_LAST_US, _RISE_US, _MASK, _VOTES = np.arange(4, dtype=np.uint64)
_NO_PIXEL = 16


@dataclass
class NoiseCounts:
    """Events removed so far, by cause."""

    hot_pixel_events: int = 0
    flicker_events: int = 0
    noise_events: int = 0


class Denoiser:
    """Filters one sensor's stream."""

    def __init__(
        self, sensor: Sensor, *, support_us: int, counts: NoiseCounts | None = None
    ) -> None:
        """An event is noise if its cell had no other within `support_us`. 0 keeps all such."""
        self._cells = np.zeros(((sensor.height + 3) // 4, (sensor.width + 3) // 4, 4), np.int32)
        self._cells[..., _VOTES] = _NO_PIXEL
        self._support_us = support_us
        self._origin_us: int | None = None
        self._flicker = 0
        self._marks_us: deque[int] = deque(maxlen=4096)
        self.counts = counts or NoiseCounts()

    def filter(self, events: Events) -> Events:
        if not len(events):
            return events
        if self._origin_us is None:
            self._origin_us = int(events.t_us[0]) - (1 << _MASK_AGE_BITS)
        kept = Events.empty(len(events))
        marks_us = np.empty(len(events) // _MARK_EVERY + 2, np.int64)
        before = self._flicker % _MARK_EVERY
        count, hot, flicker = _filter(
            events.columns,
            self._cells,
            self._origin_us,
            self._support_us,
            kept.columns,
            marks_us,
            before,
        )
        self._flicker += flicker
        self._marks_us.extend(marks_us[: (before + flicker) // _MARK_EVERY].tolist())
        self.counts.hot_pixel_events += hot
        self.counts.flicker_events += flicker
        self.counts.noise_events += len(events) - count - hot - flicker
        # A view of a few events would keep the room for all of them alive.
        return kept[:count] if 4 * count > len(kept) else kept[np.arange(count)]

    def flicker_during(self, events: Events) -> int:
        """About how many events were removed as flicker in the time of these."""
        if not len(events):
            return 0
        first_us, last_us = int(events.t_us[0]), int(events.t_us[-1])
        return _MARK_EVERY * sum(first_us <= t_us < last_us for t_us in self._marks_us)


@kernel
def _filter(
    events: Columns,
    cells: NDArray[np.int32],
    origin_us: int,
    support_us: int,
    out: Columns,
    marks_us: NDArray[np.int64],
    unmarked: int,
) -> tuple[int, int, int]:
    """Fill `out`, and return the numbers of events that are kept, hot and flicker.

    Most choices here are as good as random, so arithmetic on 0 and 1 makes them, not branches.
    """
    xs, ys, ons, ts = events
    fields, columns = cells.reshape(-1), cells.shape[1]
    kept_xs, kept_ys, kept_ons, kept_ts = out
    n, hot, flicker = np.uint64(0), 0, 0
    for i in range(len(xs)):
        x, y, on, now_us = np.int64(xs[i]), np.int64(ys[i]), np.int64(ons[i]), ts[i] - origin_us
        cell, pixel = np.uint64(4 * ((y >> 2) * columns + (x >> 2))), (y & 3) << 2 | x & 3
        mask = fields[cell + _MASK]  # A bit for each hot pixel, and above them the age.
        if mask:
            if (now_us >> _MASK_AGE_BITS) - (mask >> 16) & 0xFF > 1:
                fields[cell + _MASK] = 0
            elif mask >> pixel & 1:
                hot += 1
                continue
        votes = fields[cell + _VOTES]
        last_pixel, last_on = votes & 31, votes >> 5 & 1
        leader, lead, periods = votes >> 8 & 15, votes >> 12 & 15, votes >> 16

        # Boyer and Moore's majority vote.
        leader ^= (leader ^ pixel) & (lead - 1) >> 63
        lead += 2 * ((leader ^ pixel) - 1 >> 63 & 1) - 1
        if lead >= _HOT_LEAD:
            age = now_us >> _MASK_AGE_BITS & 0xFF
            fields[cell + _MASK] = fields[cell + _MASK] & 0xFFFF | 1 << pixel | age << 16
            lead = 0

        since_us = np.int64(np.int32(now_us - fields[cell + _RISE_US]))
        period_us = abs(since_us)
        rises = on & ~last_on & _less(_SAME_RISE_US, period_us)
        steady = _less(_LEAST_PERIOD_US, period_us) & _less(period_us, _MOST_PERIOD_US)
        periods = periods * _less(period_us, 4 * _MOST_PERIOD_US) + rises * (2 * steady - 1)
        periods += _less(periods, 0) - _less(2 * _FLICKER_PERIODS, periods)
        fields[cell + _RISE_US] += rises * since_us
        flickers = 1 - _less(periods, _FLICKER_PERIODS)
        if flickers:
            marks_us[(unmarked + flicker) // _MARK_EVERY] = ts[i]
            flicker += 1

        # A sharp edge fires one pixel a few times in a row. More than that is no support.
        recent = _less(abs(np.int64(np.int32(now_us - fields[cell + _LAST_US]))), support_us)
        other = _less(0, pixel ^ last_pixel) | _less(lead, 4)
        supported = recent & other & _less(last_pixel, _NO_PIXEL) | _less(support_us, 1)
        fields[cell + _LAST_US] = now_us
        fields[cell + _VOTES] = periods << 16 | lead << 12 | leader << 8 | on << 5 | pixel

        kept_xs[n], kept_ys[n], kept_ons[n], kept_ts[n] = x, y, on, ts[i]
        n += np.uint64(supported & ~flickers)
    return np.int64(n), hot, flicker  # type: ignore[return-value]


@kernel
def _less(a: Any, b: Any) -> Any:
    return (a - b) >> 63 & 1
