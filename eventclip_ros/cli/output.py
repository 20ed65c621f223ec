"""Results on standard output."""

import json
from collections.abc import Iterable, Mapping, Sequence


def print_json(result: Mapping[str, object]) -> None:
    print(json.dumps(result, allow_nan=False))


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Aligned plain text, in which a label is never taken for markup."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
