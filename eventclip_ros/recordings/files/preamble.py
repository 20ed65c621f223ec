"""What the lines above a text's first event say of its columns and its sensor."""

import re
from collections.abc import Iterator, Sequence

from eventclip_ros.recordings.delimited import SEPARATORS, cells_of, is_comment
from eventclip_ros.recordings.files.columns import Layout, named_layout, unit_in
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import RecordingError

_MOST_CHARACTERS = 2000
_SIZE_LINE = re.compile(
    r"[#%\s\"]*(?:[a-z_][a-z _]{0,40}[:=,;\s]{1,9})?(\d+)[\sx×,;|\"]+(\d+)[\s,;|\"]*"
)
# "Pulse width" and "a height of 90 mm" are no sensor's.
_OWNER = r"(?:(?<![a-z][ _])|(?<=sensor.)|(?<=camera.)|(?<=image.)|(?<=frame.))(?<![a-z])"
_NO_UNIT = r"(?![\d.]| ?(?:[kcmuµn]?[ms]|in|ft)\b)"


def header_in(preamble: Sequence[str], separator: str, width: int) -> Layout | None:
    """The lowest line that names the columns of rows with `width` cells."""
    for above, line in enumerate(map(_tidy, reversed(preamble))):
        for names in _headings(line, separator):
            if layout := named_layout(names):
                first, last = min(layout.columns), max(layout.columns)
                if last < width or not is_comment(line):
                    return layout
                if last - first + 1 == width:  # Words come before the headings.
                    return layout._replace(columns=tuple(n - first for n in layout.columns))
        numbers = re.findall(r"(?<![^\s,;|])[-+]?[\d.]+(?![^\s,;|])", line)
        if len(numbers) >= 3 and not is_comment(line):
            number = len(preamble) - above
            raise RecordingError(f"line {number} is not a whole event: {line.strip()!r:.80}")
    return None


def sensor_in(preamble: Sequence[str]) -> Sensor | None:
    """From `240 180`, `size: 240x180`, `width=240 height=180` or `x@240,y@180`."""
    text = "\n".join(map(_tidy, preamble)).lower()
    sides = [
        re.search(rf"(?:{_OWNER}{a}[\s\":=,;]{{0,9}}|\b{b}@)(\d+){_NO_UNIT}", text)
        for a, b in (("width", "x"), ("height", "y"))
    ]
    if sides[0] and sides[1]:
        return Sensor(int(sides[0][1]), int(sides[1][1]))
    for line in text.splitlines():
        if (match := _SIZE_LINE.fullmatch(line[:200])) and re.search(
            r"^\W*\d|\d\s*[x×]|size|sensor|geometry|resolution", line
        ):
            return Sensor(int(match[1]), int(match[2]))
    return None


def counts_from_bottom(preamble: Sequence[str]) -> bool:
    """As jAER's text does."""
    return any(re.match(r"# ?(jAER .*text|dvs-events:)", line) for line in preamble)


def _tidy(line: str) -> str:
    return re.sub(" +", " ", line)[:_MOST_CHARACTERS].rstrip("\n")


def _headings(line: str, separator: str) -> Iterator[list[str]]:
    """The ways to read a line as headings. In a comment, they may follow a colon or `is`."""

    def unit_alone(remark: re.Match[str]) -> str:
        unit = unit_in(re.findall(r"[^\W\d_]+", remark[0].lower()))
        return f"[{unit}]" if unit else ""

    text = re.sub(r" ?[\[(][^\[(\])]*[\])]", unit_alone, line.lstrip("#%/ "))
    leads = re.finditer(r"[:=]|\b(?:is|are)\b", text) if is_comment(line) else ()
    for start in (*reversed([lead.end() for lead in leads][:9]), 0):
        for own in (separator, *SEPARATORS):
            cells = cells_of(text[start:].lstrip(" "), own)
            yield (
                [" ".join(cell.split()[: 3 if " in " in cell else 2]) for cell in cells]
                if start
                else cells
            )
