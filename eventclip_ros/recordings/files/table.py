"""The one step from any table of numbers to checked events."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.recordings.files.columns import (
    Block,
    Layout,
    evident_layout,
    is_coordinate,
    is_polarity,
    is_whole,
)
from eventclip_ros.recordings.files.source import Source
from eventclip_ros.recordings.files.times import in_order, likely_unit, microseconds, usual_unit
from eventclip_ros.recordings.recording import CutOffError
from eventclip_ros.support.errors import RecordingError


class TableReader:
    """Checks and converts block after block. Without a unit, the first block decides."""

    def __init__(self, unit: str | None, *, by_rate: bool = True) -> None:
        """Unless `by_rate`, only a date in the future speaks against the usual unit."""
        self._unit, self._by_rate, self._rows = unit, by_rate, 0
        self.assumed_unit: str | None = None
        self.rectified = False
        """Whether coordinates have had decimals."""
        self._has_ones: bool | None = None

    def read(self, block: Block, layout: Layout) -> Events:
        x, y, p, t, *rest = columns = [block[column] for column in layout.columns]
        if any(c.ndim != 1 or len(c) != len(x) or c.dtype.kind not in "biuf" for c in columns):
            found = ", ".join(f"{c.dtype} {list(c.shape)}" for c in columns)
            raise RecordingError(
                f"x, y, p and t must be numbers, in columns of equal length: {found}"
            )
        if not len(x):
            return Events.empty()
        checks: tuple[Any, ...] = (
            is_coordinate,
            is_coordinate,
            is_polarity,
            np.isfinite,
            np.isfinite,
        )
        for name, column, good in zip(
            ("x", "y", "polarity", "time", "time"), columns, checks, strict=False
        ):
            if not (fine := good(column)).all():
                row = int(np.argmin(fine))
                raise RecordingError(
                    f"event {self._rows + row + 1} cannot have the {name} {column[row]}"
                )
        self._rows += len(x)
        if rest and layout.unit:
            t_us = microseconds(t, "s") + microseconds(rest[0], layout.unit)
        else:
            t_us = microseconds(t, self._unit or layout.unit or self._assume(t))
        if is_whole(x).all() and is_whole(y).all():
            return Events.of(x, y, self._is_on(p), t_us)
        if max(x.max(), y.max()) <= 2:
            raise RecordingError("its x and y are fractions of the view: save them in pixels")
        self.rectified, seen = True, (x >= 0) & (y >= 0)
        return Events.of(x[seen], y[seen], self._is_on(p)[seen], t_us[seen])

    def _assume(self, t: NDArray[Any]) -> str:
        if self.assumed_unit is None:
            self.assumed_unit, self._began = likely_unit(t, by_rate=self._by_rate), usual_unit(t)
        elif (self._began, usual_unit(t)) == ("us", "s"):
            raise RecordingError("its times begin whole and go on with decimals: give --time-unit")
        return self.assumed_unit

    def _is_on(self, p: NDArray[Any]) -> NDArray[np.bool_]:
        """255 is OFF beside 1, where it was -1, and ON beside 0."""
        if self._has_ones is None and ((p == 1).any() or (p == 0).any()):
            self._has_ones = bool((p == 1).any())
        return (p == 1) | ((p > 1) & (self._has_ones is False))


def table_source(
    name: str, blocks: Callable[[], Iterable[Block]], layout: Layout | None, unit: str | None
) -> Source:
    """The first block tells what the layout and the unit leave open."""
    probe = TableReader(unit)
    with suppress(CutOffError):  # Reading it will report that.
        if first := next(_filled(blocks()), None):
            probe.read(first, layout := layout or evident_layout(first))

    def parts() -> Iterator[Events]:
        reader, cut_off = TableReader(unit), []

        def events() -> Iterator[Events]:
            try:
                for block in _filled(blocks()):
                    yield reader.read(block, layout or evident_layout(block))
            except CutOffError as error:  # The events that are held back come first.
                cut_off.append(error)

        yield from in_order(events())
        if cut_off:
            raise cut_off[0]

    return Source(name, parts, assumed_unit=probe.assumed_unit, rectified=probe.rectified)


def _filled(blocks: Iterable[Block]) -> Iterator[Block]:
    """Without the rows of zeros at a block's end, which a writer reserved and never filled."""
    for block in blocks:
        if len(block[0]) and not any(column[-1] for column in block):
            (used,) = np.nonzero(np.any([column != 0 for column in block], 0))
            block = [column[: used.max(initial=-1) + 1] for column in block]
        if len(block[0]):
            yield block
