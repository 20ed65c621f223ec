"""A CSV of `start,end,label`: what a recording shows, and when."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from eventclip_ros.recordings.delimited import (
    SEPARATORS,
    as_cell,
    cells_of,
    from_cell,
    is_blank,
    is_comment,
    open_text,
)
from eventclip_ros.spec.labels import as_words
from eventclip_ros.support.errors import RecordingError

_HEADINGS = (r"start|begin|from|onset", r"end|stop|to|until|offset", r"label|class|object|name")
_TIME = re.compile(
    r"(?:(\d+):)??(?:(\d+):)?(\+?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) ?s?", re.IGNORECASE
)
_SECONDS_PER_UNIT = {"ms": 1e-3, "us": 1e-6, "µs": 1e-6, "usec": 1e-6, "ns": 1e-9, "min": 60.0}


class Interval(NamedTuple):
    """Times are seconds from the recording's start, or since 1970."""

    start_s: float
    end_s: float
    label: str


class _Layout(NamedTuple):
    separator: str
    columns: tuple[int, ...] = (0, 1, 2)
    seconds_per_unit: float = 1.0
    width: int = 3


def read_annotations(path: Path) -> list[Interval]:
    """The intervals by their start. Labels that differ only in case take the first spelling."""
    try:
        with open_text(path) as file:
            lines = list(file)
    except UnicodeDecodeError as error:
        raise RecordingError(f"{path}: its text is not UTF-8; save it as that") from error
    layout, intervals, spellings = None, [], {}  # type: ignore[var-annotated]
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        # A quoted cell, such as a note, may go on over several lines.
        while (
            re.search(r'(^|[,;\t|]) *"([^"]|"")*\Z', line)
            and line.count('"') % 2
            and (more := next(numbered, None))
        ):
            line = f"{line.rstrip()} {more[1]}"
        if header := _header(line):
            layout = header
        elif not is_blank(line) and not is_comment(line) and (layout := layout or _bare(line)):
            try:
                start_s, end_s, label = _interval(line, layout)
            except ValueError as error:
                raise RecordingError(
                    f"{path}, line {number}: {error}: {line.strip()!r:.80}"
                ) from error
            intervals.append(Interval(start_s, end_s, spellings.setdefault(as_words(label), label)))
    if not intervals:
        raise RecordingError(f"{path} has no rows of start,end,label with the times in seconds")
    return sorted(set(intervals))


def write_annotations(path: Path, intervals: Iterable[Interval]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = ((f"{start:.3f}", f"{end:.3f}", as_cell(label)) for start, end, label in intervals)
        csv.writer(file).writerows([("start", "end", "label"), *rows])


def _header(line: str) -> _Layout | None:
    for separator in SEPARATORS:
        cells = [re.findall(r"[^\W\d_]+", cell.lower()) for cell in cells_of(line, separator)]
        named = [
            [
                i
                for i, words in enumerate(cells)
                if any(re.fullmatch(f"({h})(time)?", w) for w in words)
            ]
            for h in _HEADINGS
        ]
        # Of `label_id` and `label`, the shorter heading is meant.
        columns = tuple(
            min(found, key=lambda i: (len(cells[i]), cells[i] != ["label"]))
            for found in named
            if found
        )
        if len(set(columns)) == 3:
            return _Layout(
                separator, columns, _SECONDS_PER_UNIT.get(cells[columns[0]][-1], 1.0), len(cells)
            )
    return None


def _bare(line: str) -> _Layout | None:
    """The layout of a first row that has no header above it. None for a title."""
    for separator in SEPARATORS:
        times = [bool(_TIME.fullmatch(cell)) for cell in cells_of(line, separator)]
        if times[:2] == [True, True]:
            return _Layout(separator)
        if times == [False, True, True] and separator != " ":
            return _Layout(separator, (1, 2, 0))
    return None


def _interval(line: str, layout: _Layout) -> Interval:
    cells = cells_of(line, layout.separator)
    if layout.separator == " " and layout.columns[2] == layout.width - 1:
        cells[layout.width - 1 :] = [" ".join(cells[layout.width - 1 :])]
    if len(cells) > layout.width:
        raise ValueError(f"there are more than {layout.width} cells; name the columns in a header")
    if len(cells) <= max(layout.columns) or not (label := cells[layout.columns[2]]):
        raise ValueError("a start, an end and a label are needed")
    start_s, end_s = (
        _seconds(cells[column]) * layout.seconds_per_unit for column in layout.columns[:2]
    )
    if end_s <= start_s:
        raise ValueError("the end is not after the start")
    return Interval(start_s, end_s, from_cell(label))


def _seconds(cell: str) -> float:
    if not (match := _TIME.fullmatch(cell)):
        raise ValueError(f"{cell!r} is no time such as 12.5 or 1:02.5")
    return 3600 * int(match[1] or 0) + 60 * int(match[2] or 0) + float(match[3].replace(",", "."))
