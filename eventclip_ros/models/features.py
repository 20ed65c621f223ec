"""What an encoder makes of a view or a picture."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Features:
    """The parts share their leading axes, such as [objects, views]. An absent one is 0 wide."""

    embedding: Tensor
    """[..., D], in the text's space and not normalised."""
    tap: Tensor
    """[..., cells · W]: tokens from within the tower."""
    partner: Tensor
    """[..., K]: the logits of an ensemble's partner."""
    descriptor: Tensor
    """[..., width]: an action's shape and motion."""

    @classmethod
    def of(
        cls,
        embedding: Tensor,
        tap: Tensor | None = None,
        partner: Tensor | None = None,
        descriptor: Tensor | None = None,
    ) -> "Features":
        others = (tap, partner, descriptor)
        return cls(embedding, *(embedding[..., :0] if x is None else x for x in others))

    @classmethod
    def combine(
        cls, join: Callable[[list[Tensor]], Tensor], items: Sequence["Features"]
    ) -> "Features":
        return cls(*(join([vars(item)[name] for item in items]) for name in vars(items[0])))

    @classmethod
    def stack(cls, items: Sequence["Features"]) -> "Features":
        return cls.combine(torch.stack, items)

    @classmethod
    def cat(cls, items: Sequence["Features"]) -> "Features":
        return cls.combine(torch.cat, items)

    def map(self, change: Callable[[Tensor], Tensor]) -> "Features":
        return Features(*map(change, vars(self).values()))

    def cpu(self) -> "Features":
        return self.map(lambda x: x.float().cpu())

    def mean(self, axis: int) -> "Features":
        return self.map(lambda x: x.mean(axis))

    def __getitem__(self, index: Any) -> "Features":
        """Along the leading axes."""
        return self.map(lambda x: x[index])

    def __len__(self) -> int:
        return len(self.embedding)

    def __iter__(self) -> Iterator["Features"]:
        return (self[row] for row in range(len(self)))
