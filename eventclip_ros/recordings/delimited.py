"""Rows of text as people and spreadsheets save them."""

import csv
import re
from pathlib import Path
from typing import TextIO

SEPARATORS = ("\t", ";", "|", ",", " ")
"""In the order to try: a comma may also be a decimal mark, and a space part of a name."""


_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def open_text(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig")


def is_blank(line: str) -> bool:
    """Also true of a spreadsheet's empty row, which keeps its separators."""
    return not line.strip('\t;|, \n"')


def is_comment(line: str) -> bool:
    """Not true of a row that begins with a spreadsheet's error, such as #DIV/0! or #N/A."""
    return line.lstrip().startswith(("#", "%", "//")) and not re.match(
        r"\s*#([A-Z/0]+[!?]|N/A)", line
    )


def cells_of(line: str, separator: str) -> list[str]:
    """The row's cells, without the empty ones at its end."""
    (row,) = csv.reader([line.strip("\n")], delimiter=separator, skipinitialspace=True)
    cells = [" ".join(cell.split()) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def from_cell(cell: str) -> str:
    """Undo `as_cell`."""
    return cell[1:] if as_cell(cell[1:]) == cell else cell
