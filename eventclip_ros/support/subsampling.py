"""An even choice from a stream of unknown length, in bounded memory."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class Reservoir(Generic[_Item]):
    """At most `most` items at even steps: whenever there are too many, every second one goes."""

    def __init__(self, most: int) -> None:
        self._most, self._stride, self._offered = most, 1, 0
        self.kept: list[_Item] = []

    def offer(self, make: Callable[[], _Item]) -> list[_Item]:
        """The item is made only if it is kept. Returns those that had to go."""
        if self._offered % self._stride == 0:
            self.kept.append(make())
        self._offered += 1
        if len(self.kept) <= self._most:
            return []
        gone, self.kept, self._stride = self.kept[1::2], self.kept[::2], 2 * self._stride
        return gone


def thin_out(items: Iterable[_Item], most: int) -> list[_Item]:
    reservoir: Reservoir[_Item] = Reservoir(most)
    for item in items:
        reservoir.offer(lambda: item)  # noqa: B023 (called at once)
    return reservoir.kept


def middles(items: list[_Item], most: int) -> list[_Item]:
    """The middle item of each of `most` equal parts, or all if there are fewer."""
    count = min(most, len(items))
    return [items[(2 * part + 1) * len(items) // (2 * count)] for part in range(count)]
