"""Removes what a real sensor adds to a scene: hot pixels, background noise and mains flicker.

The filter goes event by event, so its output does not depend on where packets end. Its state is
kept for cells of 4×4 pixels, which fits a processor's cache even for an HD sensor.
"""

from dataclasses import dataclass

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

# Times keep their low 32 bits, which is enough for differences of under half an hour.
_CELL = np.dtype(
    [
        ("last_us", "i4"), ("rise_us", "i4"), ("hot", "u2"), ("last_pixel", "u1"),
        ("last_on", "u1"), ("leader", "u1"), ("lead", "u1"), ("periods", "u1"),
        ("mask_age", "u1"),
    ]
)  # fmt: skip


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
        self._cells = np.zeros(((sensor.height + 3) // 4, (sensor.width + 3) // 4), _CELL)
        self._cells["last_pixel"] = 16  # None yet.
        self._support_us = support_us
        self._origin_us: int | None = None
        self.counts = counts or NoiseCounts()

    def filter(self, events: Events) -> Events:
        if not len(events):
            return events
        if self._origin_us is None:
            self._origin_us = int(events.t_us[0]) - (1 << _MASK_AGE_BITS)
        kept = Events.empty(len(events))
        count, hot, flicker = _filter(
            events.columns, self._cells, self._origin_us, self._support_us, kept.columns
        )
        self.counts.hot_pixel_events += hot
        self.counts.flicker_events += flicker
        self.counts.noise_events += len(events) - count - hot - flicker
        # A view of a few events would keep the room for all of them alive.
        return kept[:count] if 4 * count > len(kept) else kept[np.arange(count)]


@kernel
def _filter(
    events: Columns, cells: NDArray[np.void], origin_us: int, support_us: int, out: Columns
) -> tuple[int, int, int]:
    """Fill `out`, and return the numbers of events that are kept, hot and flicker."""
    xs, ys, ons, ts = events
    kept_xs, kept_ys, kept_ons, kept_ts = out
    n, hot, flicker = np.uint64(0), 0, 0
    for i in range(len(xs)):
        x, y, on, now_us = xs[i], ys[i], ons[i], ts[i] - origin_us
        cell, pixel = cells[np.uint32(y >> 2), np.uint32(x >> 2)], (y & 3) << 2 | x & 3
        if cell["hot"]:
            if (now_us >> _MASK_AGE_BITS) - cell["mask_age"] & 0xFF > 1:
                cell["hot"] = 0
            elif cell["hot"] >> pixel & 1:
                hot += 1
                continue

        # Boyer and Moore's majority vote.
        leader = cell["leader"] if cell["lead"] else pixel
        lead = cell["lead"] + (1 if leader == pixel else -1)
        if lead >= _HOT_LEAD:
            cell["hot"] |= 1 << pixel
            cell["mask_age"], lead = now_us >> _MASK_AGE_BITS & 0xFF, 0
        cell["leader"], cell["lead"] = leader, lead

        period_us = abs(np.int32(now_us - cell["rise_us"]))
        rises = (on > cell["last_on"]) & (period_us > _SAME_RISE_US)
        steady = (period_us > _LEAST_PERIOD_US) & (period_us < _MOST_PERIOD_US)
        periods = cell["periods"] if period_us < 4 * _MOST_PERIOD_US else 0
        periods = min(max(periods + rises * (2 * steady - 1), 0), 2 * _FLICKER_PERIODS)
        cell["periods"], cell["last_on"] = periods, on
        cell["rise_us"] = now_us if rises else cell["rise_us"]
        flickers = periods >= _FLICKER_PERIODS
        flicker += flickers

        # A sharp edge fires one pixel a few times in a row. More than that is no support.
        recent = (abs(np.int32(now_us - cell["last_us"])) < support_us) & (cell["last_pixel"] < 16)
        supported = recent & ((pixel != cell["last_pixel"]) | (lead < 4)) | (support_us == 0)
        cell["last_us"], cell["last_pixel"] = now_us, pixel

        kept_xs[n], kept_ys[n], kept_ons[n], kept_ts[n] = x, y, on, ts[i]
        n += np.uint64(supported & ~flickers)
    return np.int64(n), hot, flicker  # type: ignore[return-value]
