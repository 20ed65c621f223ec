"""A plain vision Transformer that can be cut between any two layers.

CLIP's and SigLIP's towers both convert to it (`conversion.py`), so that tuning, the action encoder
and the fast runtimes are each written once.
"""

import math
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from eventclip_ros.models.runtime.kernels import softmax_bf16
from eventclip_ros.spec.base import Spec

Activation = Literal["gelu", "tanh", "quick"]


class LayerShape(Spec):
    """What all layers of a tower have in common."""

    width: int
    heads: int
    hidden: int
    activation: Activation
    eps: float


class VitShape(LayerShape):
    """An architecture. Attention pooling is SigLIP's, which has no class token."""

    size: int
    patch: int
    layers: int
    features: int
    pooling: Literal["token", "mean", "attention"]

    @property
    def grid(self) -> int:
        return self.size // self.patch


def attend(queries: Tensor, keys_values: Tensor, heads: int, bias: Tensor | None = None) -> Tensor:
    """Queries [B, M, W] and keys beside values [B, N, 2W] to [B, M, W]. `bias` [N] favours keys."""
    q, k, v = (
        x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (queries, *keys_values.chunk(2, -1))
    )
    if bias is None and q.is_cpu and q.dtype == torch.bfloat16:
        # For so few tokens, two plain products take half the time of torch's fused kernel.
        weights, scale = q @ k.contiguous().transpose(2, 3), q.shape[-1] ** -0.5
        if weights.requires_grad:
            weights = (weights * scale).softmax(-1)
        else:
            softmax_bf16(weights.view(torch.uint16).flatten(0, 2).numpy(), scale)
        return (weights @ v).transpose(1, 2).flatten(2)
    mask = None if bias is None else bias.view(1, 1, 1, -1).to(q.dtype)
    return functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)


class Mlp(nn.Module):
    """The second half of a layer, with its residual."""

    def __init__(self, shape: LayerShape) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width, shape.eps)
        self.up = nn.Linear(shape.width, shape.hidden)
        self.down = nn.Linear(shape.hidden, shape.width)
        self.activation: Activation | None = shape.activation

    def forward(self, x: Tensor) -> Tensor:
        y = self.up(self.norm(x))
        if self.activation == "quick":
            y = y * torch.sigmoid(1.702 * y)
        elif self.activation:
            y = functional.gelu(y, approximate="tanh" if self.activation == "tanh" else "none")
        return x + self.down(y)


class Layer(nn.Module):
    """Self-attention, then an MLP."""

    def __init__(self, shape: LayerShape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width, shape.eps)
        self.query = nn.Linear(shape.width, shape.width)
        self.key_value = nn.Linear(shape.width, 2 * shape.width)
        self.out = nn.Linear(shape.width, shape.width)
        self.mlp = Mlp(shape)

    def forward(self, x: Tensor, keep: int | None = None, bias: Tensor | None = None) -> Tensor:
        """Tokens [B, N, W] to the first `keep` of them. The others are only looked at."""
        y = self.norm(x)
        y = attend(self.query(y[:, :keep]), self.key_value(y), self.heads, bias)
        return self.mlp(x[:, :keep] + self.out(y))


class LastToken(nn.Module):
    """The layers of a text tower that reads both ways and pools its last token, as SigLIP's."""

    def __init__(self, shape: LayerShape, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(shape) for _ in range(layers))

    def forward(self, x: Tensor, attn_mask: None = None) -> Tensor:
        """Tokens [B, N, W] to [B, 1, W]. open_clip passes its mask, which such a tower lacks."""
        x = x.flip(1)
        for layer in self.layers:
            x = layer(x, 1 if layer is self.layers[-1] else None)
        return x

    def get_cast_dtype(self) -> torch.dtype:
        """What open_clip is to pass."""
        return torch.float32


class Pool(nn.Module):
    """From the last layer's tokens [B, N, W] to features [B, D]."""

    def __init__(self, shape: VitShape) -> None:
        super().__init__()
        self.heads, self.pooling = shape.heads, shape.pooling
        self.norm = nn.LayerNorm(shape.width, shape.eps)
        self.out = nn.Linear(shape.width, shape.features)
        if shape.pooling == "attention":
            self.probe = nn.Parameter(torch.zeros(1, 1, shape.width))
            self.key_value = nn.Linear(shape.width, 2 * shape.width)
            self.mlp = Mlp(shape)

    @property
    def needs(self) -> int | None:
        """How many of the first tokens it reads, if not all."""
        return 1 if self.pooling == "token" else None

    def forward(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        x = self.norm(x[:, : self.needs])
        if self.pooling != "attention":
            return self.out(x[:, 0] if self.pooling == "token" else x[:, 1:].mean(1))
        keys_values = self.key_value(x)
        probe = self.probe.expand(len(x), -1, -1).to(keys_values.dtype)
        return self.mlp(self.out(attend(probe, keys_values, self.heads, bias)))[:, 0]


class Stem(nn.Module):
    """From frames [B, 1 or 3, size, size] of levels 0 to 255 to tokens [B, N, W].

    The backbone's normalisation is part of the weights.
    """

    def __init__(self, shape: VitShape) -> None:
        super().__init__()
        self.patch, has_class = shape.patch, shape.pooling != "attention"
        self.colour = nn.Linear(3 * shape.patch**2, shape.width, bias=False)
        self.grey: nn.Module | None = None
        self.positions = nn.Parameter(torch.zeros(shape.grid**2 + has_class, shape.width))
        self.norm = nn.LayerNorm(shape.width, shape.eps) if has_class else nn.Identity()

    def patches(self, frames: Tensor) -> Tensor:
        """[B, patches, C · patch²], with mid-grey as 0."""
        tiles = frames.unfold(2, self.patch, self.patch).unfold(3, self.patch, self.patch)
        return tiles.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2).to(self.positions) - 128

    def forward(self, frames: Tensor) -> Tensor:
        return self._embed(frames, self.positions)

    def part(self, frames: Tensor) -> Tensor:
        """For smaller frames, as the top left of a whole one. The tower must have a class token."""
        rows, columns = (side // self.patch for side in frames.shape[2:])
        patches = self.positions[1:].unflatten(0, (math.isqrt(len(self.positions)), -1))
        own = patches[:rows, :columns].flatten(0, 1)
        return self._embed(frames, torch.cat([self.positions[:1], own]))

    def _embed(self, frames: Tensor, positions: Tensor) -> Tensor:
        if self.grey and frames.shape[1] == 1:
            x = self.grey(self.patches(frames))
        else:
            x = self.colour(self.patches(frames.expand(-1, 3, -1, -1)))
        x = functional.pad(x, (0, 0, len(positions) - x.shape[1], 0))
        return self.norm(x + positions)


class Vit(nn.Module):
    """Frames to features [B, D], not normalised."""

    def __init__(self, shape: VitShape) -> None:
        super().__init__()
        self.shape = shape
        self.stem = Stem(shape)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.pool = Pool(shape)

    def tokens(self, frames: Tensor, layers: int) -> Tensor:
        """After so many layers."""
        x: Tensor = self.stem(frames)
        for layer in self.layers[:layers]:
            x = layer(x)
        return x

    def forward(self, frames: Tensor) -> Tensor:
        return self.pool(self.layers[-1](self.tokens(frames, -1), self.pool.needs))
