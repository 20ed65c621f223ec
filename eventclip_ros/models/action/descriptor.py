"""An action's shape and motion as one vector, with nothing learnt."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool3d

from eventclip_ros.frames.action import MEAN_LEVEL
from eventclip_ros.frames.view import View
from eventclip_ros.models.action.motion import flow_between
from eventclip_ros.models.encoders.blur import gaussian_blur

_OUTLINE = torch.tensor([0.05, 0.25, 0.5, 0.75, 0.95])


def descriptor_parts(views: Sequence[View]) -> list[Tensor]:
    """Each [N, width]. They differ in scale, and are meant to count alike."""
    steps = torch.tensor(np.stack([np.asarray(view.histogram) for view in views])) / (
        2 * MEAN_LEVEL
    )
    counts, net = steps.sum(2), gaussian_blur(steps[:, :, 1] - steps[:, :, 0], 0.7)
    activity = gaussian_blur(counts, 1.0).clamp(min=0).sqrt()
    change = activity - activity.mean(1, keepdim=True)
    flows = [_directions(pictures) * activity[:, None, 1:] for pictures in (activity, net)]
    dy, dx = torch.gradient(net, dim=(2, 3))
    angles = (math.pi / 4 * n for n in range(4))
    edges = torch.stack([(dx * math.cos(a) + dy * math.sin(a)).abs() for a in angles], 1)
    unrest = torch.stack([change, activity.diff(dim=1, prepend=activity[:, :1])], 1).abs()
    return [
        _pooled(activity[:, None], 4, 8, 6),
        _pooled(activity[:, None], 1, 10, 8),
        _pooled(change[:, None], 4, 6, 4),
        _pooled(unrest, 1, 8, 6),
        _pooled(flows[0], 4, 4, 3).sqrt(),
        _pooled(flows[0], 1, 6, 5).sqrt(),
        _pooled(flows[1], 4, 4, 3).sqrt(),
        _pooled(flows[1], 1, 6, 5).sqrt(),
        _pooled(edges, 2, 5, 4).sqrt(),
        _pooled(edges / (edges.sum(1, keepdim=True) + 0.3), 2, 5, 4),
        _outline(counts),
        counts.mean((2, 3)),
        torch.tensor([_place_and_pace(view) for view in views]),
    ]


def descriptors(views: Sequence[View]) -> Tensor:
    return torch.cat(descriptor_parts(views), 1)


def _pooled(x: Tensor, *steps_rows_columns: int) -> Tensor:
    return adaptive_avg_pool3d(x, steps_rows_columns).flatten(1)  # type: ignore[arg-type]


def _directions(pictures: Tensor) -> Tensor:
    """The flow [N, 4, steps - 1, H, W] to the right, down, to the left and up."""
    pictures = gaussian_blur(pictures, 1.0)
    pictures = pictures / pictures.square().mean((1, 2, 3), keepdim=True).sqrt().clamp(min=1e-3)
    flow = flow_between(pictures, lambda products: gaussian_blur(products, 2.0), 0.02)
    return torch.cat([flow, -flow], 1).relu()


def _outline(counts: Tensor) -> Tensor:
    """For each step: how the activity is spread in height, its middle, and its width."""
    shares = (counts - counts.quantile(0.25, dim=1, keepdim=True)).relu() + 1e-4
    shares = shares / shares.sum((2, 3), keepdim=True)
    ys, xs = ((shares.sum(axis).cumsum(2)[..., None] < _OUTLINE).float().mean(2) for axis in (3, 2))
    return torch.cat([ys, xs[..., 2:3], xs[..., 4:] - xs[..., :1]], 2).flatten(1)


def _place_and_pace(view: View) -> list[float]:
    """What cropping and slicing take away, and the label may depend on."""
    x, y, width, height = np.divide(view.region, view.sensor * 2).tolist()
    sizes = [math.log(width), math.log(height), math.log(view.duration_us / 1e6)]
    return [*sizes, 2 * x + width, 4 * y, 4 * (y + height)]
