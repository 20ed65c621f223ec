"""A CSV of `start,end,label`: what a recording shows, and when."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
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
from eventclip_ros.recordings.files.columns import UNITS, unit_in
from eventclip_ros.recordings.recording import US_PER_UNIT
from eventclip_ros.spec.labels import as_words
from eventclip_ros.support.errors import RecordingError

_START, _END = r"start|begin|from|onset", r"end|stop|to|until|offset"
_DURATION, _LABEL = r"duration|dur|length", r"label|class|object|name"
_FILE = r"file|filename|bag|bagfile|rosbag|recording|path|video|sequence"
_TIME = re.compile(
    r"(?:(\d+):)??(?:(\d+):)?(\+?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) ?s?", re.IGNORECASE
)


class Interval(NamedTuple):
    """Times are seconds from the recording's start, or since 1970."""

    start_s: float
    end_s: float
    label: str


class _Layout(NamedTuple):
    separator: str
    columns: tuple[int, ...] = (0, 1, 2)
    seconds_per_unit: tuple[float, ...] = (1.0, 1.0)
    width: int = 3
    has_duration: bool = False
    """In place of the end."""
    file_column: int | None = None


def read_annotations(path: Path, recording: Path | None = None) -> list[Interval]:
    """The intervals by their start. Labels that differ only in case take the first spelling.

    Where a column names files, only the rows for this recording count.
    """
    try:
        with open_text(path) as file:
            lines = list(file)
    except UnicodeDecodeError as error:
        raise RecordingError(f"{path}: its text is not UTF-8; save it as that") from error
    layout, intervals, spellings = None, [], {}  # type: ignore[var-annotated]
    numbered, files = enumerate(lines, 1), set()
    for number, line in numbered:
        # A quoted cell, such as a note, may go on over several lines.
        while (
            re.search(r'(^|[,;\t|]) *"([^"]|"")*\Z', line)
            and line.count('"') % 2
            and (more := next(numbered, None))
        ):
            line = f"{line.rstrip()} {more[1]}"
        try:
            if header := _header(line):
                layout = header
            elif _is_row(line, layout) and (layout := layout or _bare(line)):
                start_s, end_s, label = _interval(line, layout)
                files.add(own := _file_of(line, layout))
                if not (own and recording) or _stem(own) in map(_stem, _names_of(recording)):
                    intervals.append(
                        Interval(start_s, end_s, spellings.setdefault(as_words(label), label))
                    )
        except ValueError as error:
            raise RecordingError(f"{path}, line {number}: {error}: {line.strip()!r:.80}") from error
    if recording and files and not intervals:
        raise RecordingError(
            f"{path} has rows for {', '.join(sorted(files)[:5])}, and none for {recording.name}"
        )
    if not intervals:
        raise RecordingError(f"{path} has no rows of start,end,label with the times in seconds")
    for label in (own for own in spellings.values() if own[0] == "#"):
        if as_words(label[1:]) in spellings.keys() - {as_words(label)}:
            raise RecordingError(
                f"{path}: {label} may be a comment or a label: put a space after a comment's #"
            )
    return sorted(set(intervals))


def write_annotations(path: Path, intervals: Iterable[Interval]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = ((f"{start:.3f}", f"{end:.3f}", as_cell(label)) for start, end, label in intervals)
        csv.writer(file).writerows([("start", "end", "label"), *rows])


def _header(line: str) -> _Layout | None:
    for separator in SEPARATORS:
        cells = [re.findall(r"[^\W\d_]+", cell.lower()) for cell in cells_of(line, separator)]
        start, end, duration, file = (
            _column(cells, own) for own in (_START, _END, _DURATION, _FILE)
        )
        label = _column([own if n != file else [] for n, own in enumerate(cells)], _LABEL)
        second = duration if end is None else end
        if (
            start is not None
            and second is not None
            and label is not None
            and len({start, second, label}) == 3
        ):
            units = [_seconds_per_unit(cells[n]) for n in (start, second)]
            # A unit in one heading alone is meant for both.
            own = tuple(unit or units[0] or units[1] or 1.0 for unit in units)
            file = file if file not in (start, second) else None
            return _Layout(separator, (start, second, label), own, len(cells), end is None, file)
    return None


def _column(cells: list[list[str]], heading: str) -> int | None:
    """Of `label_id` and `label`, the shorter is meant, and of two starts the one in no frames."""
    pattern = f"({heading})(time|frame|name|{'|'.join(UNITS.values())})?"
    found = (n for n, words in enumerate(cells) if any(re.fullmatch(pattern, w) for w in words))
    return min(
        found,
        key=lambda n: (_in_frames(cells[n]), len(cells[n]), cells[n] != ["label"]),
        default=None,
    )


def _in_frames(words: list[str]) -> bool:
    return any(re.search("frame|^(idx|index|sample)", word) for word in words)


def _seconds_per_unit(words: list[str]) -> float | None:
    if _in_frames(words):
        raise ValueError("its times are numbers of frames, which events lack; give seconds")
    own = [re.sub(f"^({_START}|{_END}|{_DURATION})", "", word) for word in words]
    if unit := unit_in(own):
        return US_PER_UNIT[unit] / 1e6
    return 60.0 if {"min", "mins", "minutes"} & set(own) else None


def _is_row(line: str, layout: _Layout | None) -> bool:
    """A label may begin with #. A comment has a space after it, or is no row at all."""
    if is_blank(line) or not is_comment(line):
        return not is_blank(line)
    try:
        own = layout or _bare(line)
        return bool(re.match(r"\s*#[^\s#]", line) and own and _interval(line, own).label[0] == "#")
    except ValueError:
        return False


def _file_of(line: str, layout: _Layout) -> str:
    column = layout.file_column
    return "" if column is None else "".join(cells_of(line, layout.separator)[column : column + 1])


def _stem(name: str) -> str:
    return re.sub(r"(\.[a-z]\w*)+$", "", PureWindowsPath(name).name.lower())


def _names_of(recording: Path) -> list[str]:
    """A bag goes by its folder's name, and by its files'."""
    path = recording.resolve()
    folder = path if path.is_dir() else path.parent
    is_bag = path.is_dir() or (folder / "metadata.yaml").exists()
    return [recording.name, *([folder.name, *(f.name for f in folder.iterdir())] if is_bag else [])]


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
    times = zip(layout.columns, layout.seconds_per_unit, strict=False)
    start_s, end_s = (_seconds(cells[column]) * unit for column, unit in times)
    end_s += start_s if layout.has_duration else 0
    if end_s <= start_s:
        raise ValueError("the end is not after the start")
    return Interval(start_s, end_s, from_cell(label))


def _seconds(cell: str) -> float:
    if not (match := _TIME.fullmatch(cell)):
        raise ValueError(f"{cell!r} is no time such as 12.5 or 1:02.5")
    return 3600 * int(match[1] or 0) + 60 * int(match[2] or 0) + float(match[3].replace(",", "."))
