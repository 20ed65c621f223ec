"""True boxes: in COCO's format for whole recordings, and in a CSV for tracks."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from eventclip_ros.recordings.delimited import (
    SEPARATORS,
    cells_of,
    from_cell,
    is_blank,
    is_comment,
    open_text,
)
from eventclip_ros.spec.tracks import Track
from eventclip_ros.support.errors import RecordingError

_COLUMNS = ("time", "id", "label", "x", "y", "width", "height")
_Side = Annotated[float, Field(ge=0)]


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Image(_Entry):
    id: int
    file_name: str


class _Category(_Entry):
    id: int
    name: str


class _Annotation(_Entry):
    image_id: int
    category_id: int
    bbox: tuple[float, float, _Side, _Side]
    iscrowd: int = 0


class Coco(_Entry):
    """The keys that count. Its images are recordings."""

    images: list[_Image] = Field(min_length=1)
    categories: list[_Category] = Field(min_length=1)
    annotations: list[_Annotation]


def read_coco(path: Path) -> Coco:
    try:
        coco = Coco.model_validate_json(_text_of(path))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise RecordingError(f"{path}: {key + ': ' if key else ''}{first['msg']}") from error
    for key, name, entries in (
        ("image_id", "images", coco.images),
        ("category_id", "categories", coco.categories),
    ):
        if len(ids := {entry.id for entry in entries}) < len(entries):
            raise RecordingError(f"{path}: two of its {name} have one id")
        for n, annotation in enumerate(coco.annotations):
            if (own := getattr(annotation, key)) not in ids:
                raise RecordingError(f"{path}: annotations.{n}.{key}: none of its {name} is {own}")
    return coco


def read_tracks(path: Path) -> dict[float, list[Track]]:
    """By their time in seconds from the first event. Under a header, columns have any order."""
    moments: dict[float, dict[int, Track]] = {}
    ids: dict[str, int] = {}
    for number, row in _rows(path):
        try:
            time_s, x, y, width, height = (_number(row, key) for key in ("time", *_COLUMNS[3:]))
            if min(width, height) <= 0 or not (row["label"] and row["id"]):
                raise ValueError("it needs an id, a label, and a width and a height above 0")
            own = ids.setdefault(row["id"], len(ids) + 1)
            if own in moments.setdefault(time_s, {}):
                raise ValueError(f"{row['id']} has a box at this time already")
        except ValueError as error:
            raise RecordingError(f"{path}, line {number}: {error}") from error
        moments[time_s][own] = Track(own, from_cell(row["label"]), 1.0, (x, y, width, height))
    if not moments:
        raise RecordingError(f"{path} has no rows of {','.join(_COLUMNS)}")
    return {time_s: list(moments[time_s].values()) for time_s in sorted(moments)}


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Lines above the first that has seven cells or more are titles."""
    separator, names = "", list(_COLUMNS)
    for number, line in enumerate(_text_of(path).splitlines(), 1):
        if is_blank(line) or is_comment(line):
            continue
        wide = (s for s in SEPARATORS if len(cells_of(line, s)) >= len(_COLUMNS))
        cells = cells_of(line, own := separator or next(wide, ","))
        lower = [cell.lower().removesuffix("_s") for cell in cells]
        if set(_COLUMNS) <= set(lower):
            separator, names = own, lower
        elif not separator and len(known := set(_COLUMNS) & set(lower)) > 2:
            lacking = ", ".join(name for name in _COLUMNS if name not in known)
            raise RecordingError(f"{path}, line {number}: the header lacks {lacking}")
        elif separator or line.lstrip()[0].isdigit():
            if len(cells) > len(names) or len(cells) <= max(map(names.index, _COLUMNS)):
                raise RecordingError(
                    f"{path}, line {number}: it needs {','.join(names)}, and has {len(cells)} cells"
                )
            separator = own
            yield number, dict(zip(names, cells, strict=False))


def _number(row: dict[str, str], key: str) -> float:
    try:
        if math.isfinite(value := float(row[key].replace(",", "."))):
            return value
    except ValueError:
        pass
    raise ValueError(f"{key}: {row[key]!r:.40} is no number")


def _text_of(path: Path) -> str:
    try:
        with open_text(path) as file:
            return str(file.read())
    except UnicodeDecodeError as error:
        raise RecordingError(f"{path}: its text is not UTF-8; save it as that") from error
