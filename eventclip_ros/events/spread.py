"""An even choice from a stream of unknown length, in bounded memory."""

from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")


def thin_out(items: Iterable[_Item], most: int) -> list[_Item]:
    """At most `most` items at even steps: whenever there are too many, every second one goes."""
    kept, stride = [], 1
    for index, item in enumerate(items):
        if index % stride == 0:
            kept.append(item)
        if len(kept) > most:
            kept, stride = kept[::2], 2 * stride
    return kept


def middles(items: list[_Item], most: int) -> list[_Item]:
    """The middle item of each of `most` equal parts, or all if there are fewer."""
    count = min(most, len(items))
    return [items[(2 * part + 1) * len(items) // (2 * count)] for part in range(count)]
