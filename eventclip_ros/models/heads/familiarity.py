"""Whether an object looks like a trained class, rather than like anything else."""

from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor
from torch.nn.functional import normalize

from eventclip_ros.decision.calibration import Floats, sigmoid
from eventclip_ros.models.heads.head import direction_of

FAMILIARITY_FILE = "familiarity.safetensors"
# Directions along which the references vary by more than this share of their variance are damped.
_FREE_VARIANCE = 0.02
# Of the way from the nearest other thing to a class's own views. Real objects on one table come a
# little nearer than any reference does.
_BOUNDARY, _WIDTH = 0.2, 0.04


class Space(NamedTuple):
    """Embeddings less what all frames share, with the ways in which any shape varies damped."""

    centre: Tensor
    axes: Tensor
    damping: Tensor

    @classmethod
    def of(cls, references: Tensor) -> "Space":
        centre = (directions := normalize(references, dim=-1)).mean(0)
        _, spreads, axes = torch.linalg.svd(directions - centre, full_matrices=False)
        shares = spreads.square() / spreads.square().sum().clamp(min=1e-12)
        return cls(centre, axes, 1 - (1 + shares / _FREE_VARIANCE).rsqrt())

    def place(self, directions: Tensor) -> Tensor:
        x = directions - self.centre
        return normalize(x - (x @ self.axes.T * self.damping) @ self.axes, dim=-1)


class Familiarity(NamedTuple):
    """Each class's centre in that space, and the cosine with it at which the class begins."""

    space: Space
    centres: Tensor
    boundaries: Tensor
    widths: Tensor

    @classmethod
    def between(cls, space: Space, centres: Tensor, others: Tensor, own: Tensor) -> "Familiarity":
        """From each class's cosine with the nearest other thing, and with its own views."""
        boundaries = others + _BOUNDARY * (own - others).clamp(min=0)
        return cls(space, centres, boundaries, (_WIDTH * (1 - others)).clamp(min=1e-5))

    def chances(self, embeddings: Tensor) -> Floats:
        """For objects [B, T, D], the chance [B, K] that each is of each class."""
        cosines = self.space.place(direction_of(embeddings)) @ self.centres.T
        return sigmoid((cosines - self.boundaries) / self.widths)

    def to_bytes(self) -> bytes:
        tensors = self._asdict() | self.space._asdict()
        return safetensors.torch.save(
            {k: x.contiguous() for k, x in tensors.items() if k != "space"}
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> "Familiarity":
        tensors = safetensors.torch.load(content)
        return cls(Space(*(tensors.pop(name) for name in Space._fields)), **tensors)
