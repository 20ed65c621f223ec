"""Which column of a table is which: by its heading, or by its values."""

import itertools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.support.errors import RecordingError

Block = Sequence[NDArray[Any]]
"""Some rows, as one array for each column."""

_ROLES = {
    "x": r"xs?|col(umn)?|x (coord\w*|pos\w*|addr\w*)",
    "y": r"ys?|row|y (coord\w*|pos\w*|addr\w*)",
    "p": r"ps?|pol|polarit(y|ies)|on|sign",
    "t": r"ts?|times?|time ?stamps?|stamp",
}
UNITS = {
    "s": r"s|secs?|seconds?",
    "ms": r"ms|msecs?|milli(s|secs?|seconds?)",
    "us": r"[uµμ]s|[uµμ]secs?|micro(s|secs?|seconds?)",
    "ns": r"ns|nsecs?|nano(s|secs?|seconds?)",
}
_ORDERS = ("txyp", "xytp", "xypt", "tpxy")
WRAPPED = tuple(2.0**bits - 1 for bits in (8, 16, 32, 64))
"""What -1 becomes in an unsigned type."""


class Layout(NamedTuple):
    """The indices of the columns x, y, polarity and time, and the time's unit if it is known.

    With a fifth index, the fourth column has whole seconds, and the fifth the rest in that unit.
    """

    columns: tuple[int, ...]
    unit: str | None = None

    def alone(self) -> "Layout":
        """For a block of just these columns, in this order."""
        return Layout(tuple(range(len(self.columns))), self.unit)


def unit_in(words: Sequence[str]) -> str | None:
    return next(
        (u for w in words for u, pattern in UNITS.items() if re.fullmatch(pattern, w)), None
    )


def named_layout(names: Sequence[str]) -> Layout | None:
    """From headings such as `X`, `pol` and `time [ms]`. None unless they name all four columns."""
    words = [re.findall(r"[^\W\d_]+", name.lower()) for name in names]
    found = {
        role: [
            index
            for index, own in enumerate(words)
            if re.fullmatch(rf"(?:event )?(?:{pattern})(?: (?:in )?\w+)?", " ".join(own))
        ]
        for role, pattern in _ROLES.items()
    }
    time = _split_time(words)
    found["t"] = [time[0]] if time else found["t"]
    if not all(found.values()):
        return None
    for role, indices in found.items():
        # `row` and `column` give way to x and y, since they can also number the table itself.
        found[role] = [i for i in indices if names[i].strip().lower() == role] or indices
        if len(found[role]) > 1:
            raise RecordingError(f"the columns {[names[i] for i in indices]} could each be {role}")
    columns = (*(indices[0] for indices in found.values()), *time[1:])
    return Layout(columns, unit_in(words[columns[-1]][-1:]))


def _split_time(words: Sequence[Sequence[str]]) -> tuple[int, ...]:
    """The columns of a time that is written as ROS holds it, such as `ts.sec` and `ts.nanosec`."""
    seconds = (
        i for i, own in enumerate(words) if re.fullmatch(r"secs?|seconds", "".join(own[-1:]))
    )
    rests = [i for i, own in enumerate(words) if unit_in(own[-1:]) in ("ns", "us")]
    pairs = itertools.product(seconds, rests)
    return next(((a, b) for a, b in pairs if words[b][:-1] in ([], words[a][:-1])), ())


def evident_layout(block: Block) -> Layout:
    """Whole coordinates and sorted times speak for an order more than others do."""
    fitting: dict[tuple[bool, bool], list[str]] = {}
    for order in _ORDERS if len(block) == 4 else ():
        x, y, p, t = (block[order.index(role)] for role in "xypt")
        if is_coordinate(x).all() and is_coordinate(y).all() and is_polarity(p).all() and rises(t):
            rank = bool(is_whole(x).all() and is_whole(y).all()), mostly_rising(t)
            fitting.setdefault(rank, []).append(order)
    if len(best := fitting[max(fitting)] if fitting else []) != 1:
        doubt = f"could be {' or '.join(best)}" if best else "fit no usual order of x, y, t, p"
        raise RecordingError(
            f"its {len(block)} unnamed columns {doubt}.\n"
            "Name them x, y, t and p in a header, with the events in order of time."
        )
    return Layout(tuple(best[0].index(role) for role in "xypt"))


def is_whole(column: NDArray[Any]) -> NDArray[np.bool_]:
    return column == np.floor(column) if column.dtype.kind == "f" else np.full(len(column), True)


def is_coordinate(column: NDArray[Any]) -> NDArray[np.bool_]:
    """Rectified coordinates have decimals, and may lie beyond any edge."""
    least = 0 if is_whole(column).all() else -0xFFFF
    return (column >= least) & (column <= 0xFFFF)


def is_polarity(column: NDArray[Any]) -> NDArray[np.bool_]:
    plain = (column == 0) | (np.abs(column) == 1)
    return plain if plain.all() else plain | np.isin(column.astype(np.float64), WRAPPED)


def mostly_rising(t: NDArray[Any]) -> bool:
    """Sensors step back now and then, but far less often than they step on."""
    return bool(np.count_nonzero(t[1:] < t[:-1]) <= np.count_nonzero(t[1:] > t[:-1]) / 3)


def rises(t: NDArray[Any]) -> bool:
    """Also true of a simulator's times, which are in order only from frame to frame."""
    if (in_order := mostly_rising(t)) or len(t) < 64:
        return in_order
    return bool((np.diff([np.median(part) for part in np.array_split(t, 8)]) > 0).all())
