"""Events as text or CSV, one a line."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.recordings.delimited import SEPARATORS, cells_of, is_blank, is_comment, open_text
from eventclip_ros.recordings.files.columns import Block, mostly_rising
from eventclip_ros.recordings.files.preamble import counts_from_bottom, header_in, sensor_in
from eventclip_ros.recordings.files.source import Source
from eventclip_ros.recordings.files.table import table_source
from eventclip_ros.recordings.recording import CutOffError, ReadOptions
from eventclip_ros.support.errors import RecordingError

_MOST_PREAMBLE_LINES = 1000
_LONGEST_LINE = 100_000
_BLOCK_CHARACTERS = 1 << 20
_WORDS = {"true": "1", "false": "0", "off": "0", "on": "1", "−": "-"}
_VALUE = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|true|false|on|off", re.IGNORECASE)


class _Start(NamedTuple):
    """The lines above the first event, and how that event is written."""

    preamble: list[str]
    separator: str
    cells: list[str]


def open_text_events(path: Path, options: ReadOptions) -> Source:
    start = _find_start(path, options)
    layout = header_in(start.preamble, start.separator, len(start.cells))
    # Only the columns that count are parsed, so the others may hold anything.
    columns = layout.columns if layout else [i for i, cell in enumerate(start.cells) if cell]
    source = table_source(
        "text",
        lambda: _blocks(path, options, start, columns),
        layout and layout.alone(),
        options.time_unit,
    )
    mirrored = "y" if counts_from_bottom(start.preamble) else ""
    return source._replace(sensor=sensor_in(start.preamble), mirrored=mirrored)


@contextmanager
def _opened(path: Path, options: ReadOptions) -> Iterator[IO[str]]:
    if path.suffix.lower() != ".zip":
        zipped = path.suffix.lower() == ".gz"
        with gzip.open(path, "rt", encoding="utf-8-sig") if zipped else open_text(path) as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        names = [
            n for n in archive.namelist() if re.search(r"(?i)(^|/)[^./][^/]*\.(txt|[ct]sv)$", n)
        ]
        if not names:
            raise RecordingError("it holds no .txt, .csv or .tsv: unpack it")
        # The sets that come so have images.txt, imu.txt and others beside their events.
        events = [
            name for name in names if "event" in Path(name).name.lower() and not options.topic
        ]
        with archive.open(options.choose_topic(events or names)) as member:
            yield io.TextIOWrapper(member, "utf-8-sig")


def _line(file: IO[str]) -> str:
    if len(line := file.readline(_LONGEST_LINE + 1)) > _LONGEST_LINE:
        raise RecordingError(f"it has a line of over {_LONGEST_LINE:,} characters")
    return line


def _find_start(path: Path, options: ReadOptions) -> _Start:
    preamble: list[str] = []
    with _opened(path, options) as file:
        while len(preamble) < _MOST_PREAMBLE_LINES and (line := _line(file)):
            for separator in () if is_comment(line) else SEPARATORS:
                cells = cells_of(line, separator)
                if sum(bool(_VALUE.fullmatch(cell)) for cell in cells) >= 4:
                    return _Start(preamble, separator, cells)
            preamble.append(line)
    raise RecordingError("no line near its top holds an event's four numbers: x, y, t and p")


def _ends_in_a_cut_time(lines: Sequence[str], last: NDArray[np.float64], separator: str) -> bool:
    """Whether the last number, with no line's end after it, is a time that has lost digits."""
    if lines[-1].endswith("\n") or len(last) < 10 or last[-1] >= last[-2]:
        return False
    before, own = ("".join(cells_of(line, separator)[-1:]) for line in lines[-2:])
    return len(own) < len(before) and mostly_rising(last) and len(np.unique(last)) > 3


def _blocks(
    path: Path, options: ReadOptions, start: _Start, columns: Sequence[int]
) -> Iterator[Block]:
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
    with _opened(path, options) as file:
        for _ in range(number):
            file.readline()
        while lines := io.StringIO(file.read(_BLOCK_CHARACTERS) + _line(file)).readlines():
            try:
                rows = parse(lines)
                if _ends_in_a_cut_time(lines, rows[:, np.argmax(columns)], start.separator):
                    yield list(rows[:-1].T)
                    raise CutOffError(f"line {number + len(lines)} ends inside its time")
                yield list(rows.T)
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
