"""POKER's Polarity Motion Catcher, which exists in training alone."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from eventclip_ros.frames.view import Planes
from eventclip_ros.models.action.polarity import (
    as_frames,
    correlation_maps,
    polarity_streams,
    red_and_blue,
)
from eventclip_ros.spec.framing import BINS


def map_frames(slices: Planes, fusion: str, size: int) -> Tensor:
    """The three maps as frames [S, 3, 3, size, size], or as the channels of one to concatenate."""
    maps = correlation_maps(polarity_streams(torch.tensor(slices[:, BINS:])))
    if fusion == "concatenate":
        return as_frames((1 + maps) / 2, size)[:, None]
    return torch.stack(
        [red_and_blue(torch.cat([m, -m], 1).relu(), size) for m in maps.split(1, 1)], 1
    )


class Catcher(nn.Module):
    """Weights the maps' tokens: alike, or as a router chooses from the plain frame."""

    def __init__(self, width: int, fusion: str) -> None:
        super().__init__()
        self.router = nn.Linear(width, 3) if fusion == "router" else None
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, maps: Tensor, plain: Tensor) -> Tensor:
        """Tokens [B, S, maps, N, W] and [B, S, looks, N, W] to [B, S, 1, N, W]."""
        if self.router is None:
            return maps.mean(2, keepdim=True)
        weights = self.router(layer_norm(plain, plain.shape[-1:]).mean((2, 3))).softmax(-1)
        return (weights[..., None, None] * maps).sum(2, keepdim=True)
