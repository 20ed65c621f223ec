"""A text tower that computes only some of its tokens, for many texts of one pattern.

SigLIP's tower works in its padding, so it needs all 64 tokens of even a short text. But among texts
that differ in a word or two, most tokens change little, or change as others do.
"""

from typing import NamedTuple, cast

import torch
from torch import Tensor

from eventclip_ros.models.backbone.vit import LastToken, Layer, attend

_TOKENS = 22


class _Guess(NamedTuple):
    """All N keys and values of a layer are their `means` [N, 2W], and `mix` [N, M] of changes."""

    means: Tensor
    mix: Tensor


class FewTokens(LastToken):
    """For texts like the embedded `examples` [B, N, W]. The tokens that `differ` [N] are kept."""

    def __init__(self, whole: LastToken, examples: Tensor, differ: Tensor) -> None:
        torch.nn.Module.__init__(self)
        self._layers = cast("list[Layer]", list(whole.layers))
        means, spreads, heeded = self._study(examples)
        self._kept = kept = _most_telling(spreads, heeded, differ.nonzero()[:, 0].tolist())
        among = spreads[:, kept][:, :, kept]
        ridge = 1e-4 * spreads.amax((1, 2), keepdim=True) + 1e-9
        root = torch.linalg.cholesky(among + ridge * torch.eye(len(kept)))
        mixes = torch.cholesky_solve(spreads[:, kept], root).mT
        self._guesses = [_Guess(m, mix.to(m)) for m, mix in zip(means, mixes, strict=True)]

    def forward(self, x: Tensor, attn_mask: None = None) -> Tensor:
        x = x[:, self._kept]
        for layer, (means, mix) in zip(self._layers, self._guesses, strict=True):
            y, keep = layer.norm(x), 1 if layer is self._layers[-1] else None
            changes = layer.key_value(y) - means[self._kept]
            keys_values = torch.baddbmm(means, mix.expand(len(x), -1, -1), changes)
            seen = attend(layer.query(y[:, :keep]), keys_values, layer.heads)
            x = layer.mlp(x[:, :keep] + layer.out(seen))
        return x

    def _study(self, x: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        """For each layer: the mean keys and values, and how the tokens' vary together [N, N].

        Last, how much attention leads from the last token to each [N].
        """
        means, spreads, attentions = [], [], []
        for layer in self._layers:
            y = layer.norm(x)
            queries, keys_values = layer.query(y), layer.key_value(y)
            x = layer.mlp(x + layer.out(attend(queries, keys_values, layer.heads)))
            means.append(keys_values.mean(0))
            changes = (keys_values.float() - means[-1]).transpose(0, 1).flatten(1)
            spreads.append((changes @ changes.T).double())
            q, k = (
                z.float().unflatten(-1, (layer.heads, -1)).transpose(1, 2)
                for z in (queries, keys_values.chunk(2, -1)[0])
            )
            attentions.append((q @ k.mT * q.shape[-1] ** -0.5).softmax(-1).mean((0, 1)))
        reach, heeded = torch.eye(x.shape[1])[-1], []
        for attention in reversed(attentions):
            heeded.append(reach @ attention)
            reach = (reach + heeded[-1]) / 2
        return means, torch.stack(spreads), torch.stack(heeded[::-1])


def _most_telling(spreads: Tensor, heeded: Tensor, needed: list[int]) -> list[int]:
    """The last token first. Each further one best explains what those before it do not."""
    kept = list(dict.fromkeys([spreads.shape[1] - 1, *needed]))
    for n in range(min(max(_TOKENS, len(kept)), spreads.shape[1])):
        own = spreads.diagonal(dim1=1, dim2=2) + 1e-3
        if n == len(kept):
            gains = ((spreads * heeded[..., None]).square().sum(1) / own).sum(0)
            gains[kept] = -1
            kept.append(int(gains.argmax()))
        column = spreads[:, :, kept[n], None]
        spreads = spreads - column * column.mT / own[:, kept[n], None, None]
    return kept
