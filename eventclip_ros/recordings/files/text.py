"""Events as text or CSV, one a line."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.recordings.delimited import SEPARATORS, cells_of, is_blank, is_comment, open_text
from eventclip_ros.recordings.files.source import BLOCK, Source
from eventclip_ros.recordings.files.table import Block, Layout, named_layout, table_events
from eventclip_ros.recordings.recording import CutOffError, ReadOptions
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import RecordingError

_MOST_PREAMBLE_LINES = 1000
_WORDS = {"true": "1", "false": "0", "off": "0", "on": "1", "−": "-"}
_VALUE = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|true|false|on|off", re.IGNORECASE)
_SIZE_LINE = re.compile(r"[#%\s\"]*(?:[a-z _]+[:=,;\s]+)?(\d+)[\sx×,;|\"]+(\d+)[\s,;|\"]*")


class _Start(NamedTuple):
    """The lines above the first event, and how that event is written."""

    preamble: list[str]
    separator: str
    cells: list[str]


def open_text_events(path: Path, options: ReadOptions) -> Source:
    start = _find_start(path)
    layout = _header_in(start)
    # Only the four columns that count are parsed, so the others may hold anything.
    columns = layout.columns if layout else [i for i, cell in enumerate(start.cells) if cell]
    parsed = Layout((0, 1, 2, 3), layout.unit) if layout else None
    return Source(
        "text",
        lambda: table_events(_blocks(path, start, columns), parsed, options.time_unit),
        _sensor_in(start.preamble),
    )


def _find_start(path: Path) -> _Start:
    preamble: list[str] = []
    with open_text(path) as file:
        for line in itertools.islice(file, _MOST_PREAMBLE_LINES):
            for separator in () if is_comment(line) else SEPARATORS:
                cells = cells_of(line, separator)
                if sum(bool(_VALUE.fullmatch(cell)) for cell in cells) >= 4:
                    return _Start(preamble, separator, cells)
            preamble.append(line)
    raise RecordingError("no line near its top holds an event's four numbers: x, y, t and p")


def _header_in(start: _Start) -> Layout | None:
    for above, line in enumerate(reversed(start.preamble)):
        text = line.lstrip("#%/ ")
        if start.separator == " ":  # `time [s]` is one heading.
            text = re.sub(r"\s+(?=[\[(])", "", text)
        for separator in (start.separator, *SEPARATORS):
            if layout := named_layout(cells_of(text, separator)):
                return layout
        numbers = re.findall(r"(?<![^\s,;|])[-+]?[\d.]+(?![^\s,;|])", line)
        if len(numbers) >= 3 and not is_comment(line):
            number = len(start.preamble) - above
            raise RecordingError(f"line {number} is not a whole event: {line.strip()!r:.80}")
    return None


def _sensor_in(preamble: Sequence[str]) -> Sensor | None:
    """From `240 180`, `size: 240x180`, `width=240 height=180` or `x@240,y@180`."""
    text = "".join(preamble).lower()
    sides = [
        re.search(rf"\b(?:{a}[\s\":=,;]*|{b}@)(\d+)", text)
        for a, b in (("width", "x"), ("height", "y"))
    ]
    if sides[0] and sides[1]:
        return Sensor(int(sides[0][1]), int(sides[1][1]))
    for line in text.splitlines():
        if (match := _SIZE_LINE.fullmatch(line)) and re.search(
            r"^\W*\d|\d\s*[x×]|size|sensor|geometry|resolution", line
        ):
            return Sensor(int(match[1]), int(match[2]))
    return None


def _blocks(path: Path, start: _Start, columns: Sequence[int]) -> Iterator[Block]:
    def parse(lines: Sequence[str]) -> NDArray[np.float64]:
        kept = (x for x in lines if not (is_blank(x) or is_comment(x) or x in repeated))
        text = "".join(kept).lower()
        for word, number in _WORDS.items():
            text = text.replace(word, number)
        if start.separator != ",":
            text = text.replace(",", ".")
        if not (rows := text.splitlines()):
            return np.empty((0, len(columns)))
        separator = start.separator.strip(" ") or None
        return np.loadtxt(
            rows, delimiter=separator, usecols=columns, quotechar='"', comments=None, ndmin=2
        )

    def first_bad(lines: Sequence[str]) -> int:
        for index in range(len(lines)):
            try:
                parse(lines[index : index + 1])
            except ValueError:
                return index
        return 0

    repeated = set(start.preamble)  # Files that were joined repeat their header.
    number = len(start.preamble)
    with open_text(path) as file:
        rest = itertools.islice(file, number, None)
        while lines := list(itertools.islice(rest, BLOCK // 4)):
            try:
                yield list(parse(lines).T)
            except ValueError as error:
                bad = first_bad(lines)
                problem = (
                    f"line {number + bad + 1} is not a whole event: {lines[bad].strip()!r:.80}"
                )
                if lines[bad].endswith("\n"):
                    raise RecordingError(problem) from error
                yield list(parse(lines[:bad]).T)
                raise CutOffError(problem) from error
            number += len(lines)
