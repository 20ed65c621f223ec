"""A table's times: their unit, and their order."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from eventclip_ros.events.events import GAP_US, Events
from eventclip_ros.recordings.files.columns import is_whole
from eventclip_ros.recordings.recording import US_PER_UNIT
from eventclip_ros.support.errors import RecordingError

_RATES = (500.0, 2e9)
"""Events a second that a camera could give."""
# Of fewer events than the first, the rate says nothing, and of fewer than the second, little.
_ENOUGH_EVENTS, _MANY_EVENTS = 100, 1000
_PAUSES = 3
_DAY_US = 86_400 * 10**6
# No earlier date is in the future, since a robot's clock may stand at 1970.
_YEAR_2030_US = 1_893_456_000 * 10**6
_NEIGHBOURS = 7
_MOST_STRAY_SHARE = 0.02
_MOST_HELD = 4_000_000

_log = logging.getLogger(__name__)


def usual_unit(t: NDArray[Any]) -> str:
    return "us" if is_whole(t).all() else "s"


def likely_unit(t: NDArray[Any], *, by_rate: bool) -> str:
    """The usual one if a camera could have given these times in it, or else the only one."""
    gaps = np.sort(np.diff(np.unique(t.astype(np.float64))))
    # A few long pauses, or stray times, say nothing of the camera's rate.
    span = gaps[: -_PAUSES if len(gaps) > _ENOUGH_EVENTS else None].sum()
    by_rate &= len(t) >= _ENOUGH_EVENTS and float(span) > 0

    def fits(unit: str) -> bool:
        in_future = float(np.median(t)) * US_PER_UNIT[unit] > max(
            time.time() * 1e6 + _DAY_US, _YEAR_2030_US
        )
        rate = 1e6 * len(t) / (span * US_PER_UNIT[unit]) if by_rate else _RATES[0]
        if unit == usual:
            return bool(not in_future and rate >= _RATES[0] / (1 if len(t) >= _MANY_EVENTS else 10))
        return bool(not in_future and _RATES[0] <= rate <= _RATES[1])

    usual = usual_unit(t)
    if len(fitting := [usual] if fits(usual) else list(filter(fits, US_PER_UNIT))) != 1:
        doubt = f"could be in {' or '.join(fitting)}" if fitting else "suit a camera in no unit"
        raise RecordingError(f"its times, {t[0]} to {t[-1]}, {doubt}: give --time-unit")
    return fitting[0]


def microseconds(t: NDArray[Any], unit: str) -> NDArray[np.int64]:
    if t.dtype.kind in "iu" and unit == "ns":  # A date in nanoseconds is too long for a float.
        return (t.astype(np.int64) + 500) // 1000
    t_us = np.rint(t.astype(np.float64) * US_PER_UNIT[unit])
    if np.abs(t_us).max(initial=0) > 2**62:
        raise RecordingError(
            f"the time {t.max()} is too large for the unit {unit}: give --time-unit"
        )
    return t_us.astype(np.int64)


def in_order(parts: Iterable[Events]) -> Iterator[Events]:
    """Sorts events that are a little out of order, and skips a few that are far out of it."""
    held, latest_us, rows, strays = Events.empty(), None, 0, 0
    for part in filter(len, parts):
        t_us, first, rows = part.t_us, rows, rows + len(part)
        steps = np.diff(t_us, prepend=t_us[0] if latest_us is None else latest_us)
        if steps.min() >= 0 and steps.max() < _DAY_US:
            yield from filter(len, (held, part))
            held, latest_us = Events.empty(), int(t_us[-1])
            continue
        stray = _strays(t_us, latest_us)
        if (strays := strays + int(stray.sum())) > _MOST_STRAY_SHARE * rows:
            row = first + int(steps.argmin() if steps.min() < 0 else stray.argmax()) + 1
            raise RecordingError(f"time runs backwards at event {row}: sort the events by time")
        if len(part := Events.join([held, part[~stray]])):
            lateness_us = int((np.maximum.accumulate(part.t_us) - part.t_us).max())
            part = part[np.argsort(part.t_us, kind="stable")]
            latest_us = int(part.t_us[-1])
            # The next block may bring the rest of this one's last frame.
            settled = int(np.searchsorted(part.t_us, latest_us - 2 * lateness_us))
            yield part[: (settled := max(settled, len(part) - _MOST_HELD))]
            held = part[settled:]
    yield from filter(len, [held])
    if strays:
        _log.warning("Skipped %d events whose times lie far from their neighbours'", strays)


def _strays(t_us: NDArray[np.int64], latest_us: int | None) -> NDArray[np.bool_]:
    """Those far ahead of their neighbours, or far behind the events before them."""
    around = sliding_window_view(np.pad(t_us, _NEIGHBOURS, "reflect"), 2 * _NEIGHBOURS + 1)
    usual = np.partition(around, _NEIGHBOURS)[:, _NEIGHBOURS]
    soonest_after = np.r_[t_us[1:], t_us[-1]]
    stray = (t_us - usual > GAP_US) & (
        np.minimum.accumulate(soonest_after[::-1])[::-1] < t_us - GAP_US
    )
    stray |= np.abs(t_us - usual) > _DAY_US
    floor_us = t_us.min() if latest_us is None else latest_us
    return stray | (
        t_us < np.maximum.accumulate(np.where(stray, floor_us, t_us).clip(floor_us)) - GAP_US
    )
