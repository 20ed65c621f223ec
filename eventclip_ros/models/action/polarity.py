"""Red and blue frames of a clip's slices, and POKER's correlation maps."""

import torch
from torch import Tensor
from torch.nn import functional

_FULL_QUANTILE = 0.9


def polarity_streams(histograms: Tensor) -> Tensor:
    """Counts [S, 2, H, W] to levels from 0 to 1. A slice's busiest tenth of pixels is at 1."""
    counts = histograms.float()
    full = [x[x > 0].quantile(_FULL_QUANTILE) if x.any() else x.new_ones(()) for x in counts]
    return (counts / torch.stack(full).view(-1, 1, 1, 1)).clamp(max=1)


def correlation_maps(streams: Tensor) -> Tensor:
    """Streams [S, 2, H, W], ON first, to POKER's maps [S, 3, H, W].

    They are the change of ON and of OFF since the slice before, and ON less OFF. The first slice
    has no change.
    """
    changes = streams.diff(dim=0, prepend=streams[:1])
    return torch.cat([changes, streams[:, :1] - streams[:, 1:]], 1)


def red_and_blue(levels: Tensor, size: int) -> Tensor:
    """Levels [S, 2, H, W] of both colours to frames [S, 3, size, size] on white."""
    red, blue = levels.unbind(1)
    return as_frames(1 - torch.stack([blue, red.maximum(blue), red], 1), size)


def as_frames(pictures: Tensor, size: int) -> Tensor:
    """Pictures [S, C, H, W] from 0 to 1, to uint8 [S, 3, size, size]."""
    resized = functional.interpolate(pictures, (size, size), mode="bilinear")
    return (255 * resized.clamp(0, 1)).round().byte().expand(-1, 3, -1, -1)
