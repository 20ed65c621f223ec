"""Which way things move in a slice: optical flow between its time bins, by Lucas-Kanade.

A frame cannot tell this, since ON leads or trails with the contrast, and a late layer's tokens are
too coarse to follow an edge from frame to frame.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from eventclip_ros.models.encoders.blur import gaussian_blur
from eventclip_ros.spec.framing import BINS

_GRID = 4
MOTION_FEATURES = 5 * _GRID**2
_DAMPING = 0.05


def motion_of(slices: Tensor) -> Tensor:
    """Slices [S, planes, H, W] to [S, MOTION_FEATURES].

    For each cell of a grid: the flow to the right and down, its size in both, and the activity.
    """
    planes = functional.adaptive_avg_pool2d(
        slices.float(), (max(slices.shape[2] // 2, 2), max(slices.shape[3] // 2, 2))
    )
    net = gaussian_blur(planes[:, :BINS] - 128, 1.0)
    net = net / net.square().mean((1, 2, 3), keepdim=True).sqrt().clamp(min=0.5)
    flow = flow_between(net, lambda products: gaussian_blur(products.mean(-3), 3.0), _DAMPING)
    activity = (planes[:, BINS:].sum(1, keepdim=True) / 16).clamp(max=1)
    cells = functional.adaptive_avg_pool2d(torch.cat([flow, flow.abs(), activity], 1), _GRID)
    return (cells.sign() * cells.abs().sqrt()).flatten(1)


def flow_between(pictures: Tensor, gather: Callable[[Tensor], Tensor], damping: float) -> Tensor:
    """[N, 2, ...] of pictures [N, T, H, W]. `gather` sums over the places that move together."""
    dy, dx = torch.gradient((pictures[:, 1:] + pictures[:, :-1]) / 2, dim=(2, 3))
    dt = pictures.diff(dim=1)
    pairs = ((dx, dx), (dx, dy), (dy, dy), (dx, dt), (dy, dt))
    xx, xy, yy, xt, yt = gather(torch.stack([a * b for a, b in pairs]))
    xx, yy = xx + damping, yy + damping
    return torch.stack([xy * yt - yy * xt, xy * xt - xx * yt], 1) / (xx * yy - xy * xy)[:, None]
