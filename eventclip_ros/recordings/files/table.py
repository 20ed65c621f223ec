"""Events from a table of numbers: which column is which, and what unit the time has."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import GAP_US, Events
from eventclip_ros.recordings.recording import US_PER_UNIT
from eventclip_ros.support.errors import RecordingError

Block = Sequence[NDArray[Any]]
"""Some rows, as one array for each column."""

_ROLES = {
    "x": r"xs?|col(umn)?|x (coord\w*|pos\w*|addr\w*)",
    "y": r"ys?|row|y (coord\w*|pos\w*|addr\w*)",
    "p": r"ps?|pol|polarit(y|ies)|on|sign",
    "t": r"ts?|times?|time ?stamps?|stamp",
}
_UNITS = {
    "s": r"s|secs?|seconds?",
    "ms": r"ms|msec|milliseconds?",
    "us": r"[uµμ]s|usec|microseconds?",
    "ns": r"ns|nsec|nanoseconds?",
}
_ORDERS = ("txyp", "xytp", "xypt", "tpxy")


class Layout(NamedTuple):
    """The indices of the columns x, y, polarity and time, and the time's unit if it is known."""

    columns: tuple[int, ...]
    unit: str | None = None


def named_layout(names: Sequence[str]) -> Layout | None:
    """From headings such as `X`, `pol` and `time [ms]`. None unless they name all four columns."""
    found: dict[str, list[int]] = {role: [] for role in _ROLES}
    unit = None
    for index, name in enumerate(names):
        words = " ".join(re.findall(r"[^\W\d_]+", name.lower()))
        for role, pattern in _ROLES.items():
            if match := re.fullmatch(
                rf"(?:event )?(?:{pattern})(?: (?:in )?(?P<rest>\w+))?", words
            ):
                found[role].append(index)
                if role == "t" and match["rest"]:
                    unit = next(
                        (u for u, p in _UNITS.items() if re.fullmatch(p, match["rest"])), None
                    )
    if not all(found.values()):
        return None
    for role, indices in found.items():
        # `row` and `column` give way to x and y, since they can also number the table itself.
        found[role] = [i for i in indices if names[i].strip().lower() == role] or indices
        if len(found[role]) > 1:
            raise RecordingError(f"the columns {[names[i] for i in indices]} could each be {role}")
    return Layout(tuple(indices[0] for indices in found.values()), unit)


class TableReader:
    """Checks and converts block after block. Without a unit, the first block decides."""

    def __init__(self, unit: str | None, *, streaming: bool = False) -> None:
        """A stream's time may begin afresh between two blocks, which may be of any length."""
        self._unit, self._streaming = unit, streaming
        self._assumed_us, self._rows = False, 0
        self._last_us: int | None = None

    def read(self, block: Block | Mapping[int, NDArray[Any]], layout: Layout) -> Events:
        x, y, p, t = columns = [block[column] for column in layout.columns]
        if any(c.ndim != 1 or len(c) != len(x) or c.dtype.kind not in "biuf" for c in columns):
            found = ", ".join(f"{c.dtype} {list(c.shape)}" for c in columns)
            raise RecordingError(
                f"x, y, p and t must be numbers, in columns of equal length: {found}"
            )
        if not len(x):
            return Events.empty()
        for name, column, good in (
            ("x", x, _is_pixel),
            ("y", y, _is_pixel),
            ("polarity", p, _is_polarity),
            ("time", t, _is_time),
        ):
            if not (fine := good(column)).all():
                row = int(np.argmin(fine))
                raise RecordingError(
                    f"event {self._rows + row + 1} cannot have the {name} {column[row]}"
                )
        t_us = _microseconds(t, self._unit_for(t, layout))
        steps = np.diff(t_us, prepend=t_us[0] if self._last_us is None else self._last_us)
        if steps.min() < -GAP_US or not (self._streaming or _mostly_rising(t_us)):
            row = self._rows + int(steps.argmin()) + 1
            raise RecordingError(f"time runs backwards at event {row}: sort the events by time")
        self._rows, self._last_us = self._rows + len(t_us), None if self._streaming else t_us[-1]
        return Events.of(x, y, p, t_us)

    def _unit_for(self, t: NDArray[Any], layout: Layout) -> str:
        if (unit := self._unit or layout.unit) is None:
            self._assumed_us = bool(_is_whole(t).all())
            unit = self._unit = "us" if self._assumed_us else "s"
        elif self._assumed_us and not _is_whole(t).all():
            raise RecordingError("its times begin whole and go on with decimals: give --time-unit")
        return unit


def table_events(
    blocks: Iterable[Block], layout: Layout | None, unit: str | None
) -> Iterator[Events]:
    """Without a layout, the first block decides."""
    reader = TableReader(unit)
    for block in (block for block in blocks if len(block[0])):
        layout = layout or _evident_layout(block)
        yield reader.read(block, layout)


def _evident_layout(block: Block) -> Layout:
    fitting = []
    for order in _ORDERS if len(block) == 4 else ():
        x, y, p, t = (block[order.index(role)] for role in "xypt")
        if (
            _is_pixel(x).all()
            and _is_pixel(y).all()
            and _is_polarity(p).all()
            and _mostly_rising(t)
        ):
            fitting.append(order)
    if len(fitting) != 1:
        doubt = (
            f"could be {' or '.join(fitting)}" if fitting else "fit no usual order of x, y, t, p"
        )
        raise RecordingError(
            f"its {len(block)} unnamed columns {doubt}.\n"
            "Name them x, y, t and p in a header, with the events in order of time."
        )
    return Layout(tuple(fitting[0].index(role) for role in "xypt"))


def _microseconds(t: NDArray[Any], unit: str) -> NDArray[np.int64]:
    if t.dtype.kind in "iu" and unit == "ns":  # A date in nanoseconds is too long for a float.
        return (t.astype(np.int64) + 500) // 1000
    t_us = np.rint(t.astype(np.float64) * US_PER_UNIT[unit])
    if np.abs(t_us).max() > 2**62:
        raise RecordingError(
            f"the time {t.max()} is too large for the unit {unit}: give --time-unit"
        )
    return t_us.astype(np.int64)


def _is_whole(column: NDArray[Any]) -> NDArray[np.bool_]:
    return column == np.floor(column) if column.dtype.kind == "f" else np.full(len(column), True)


def _is_pixel(column: NDArray[Any]) -> NDArray[np.bool_]:
    return _is_whole(column) & (column >= 0) & (column <= 0xFFFF)


def _is_polarity(column: NDArray[Any]) -> NDArray[np.bool_]:
    return (column == 0) | (np.abs(column) == 1)


def _is_time(column: NDArray[Any]) -> NDArray[np.bool_]:
    return np.isfinite(column)


def _mostly_rising(t: NDArray[Any]) -> bool:
    """Sensors step back now and then, but far less often than they step on."""
    return bool(np.count_nonzero(t[1:] < t[:-1]) <= np.count_nonzero(t[1:] > t[:-1]) / 3)
