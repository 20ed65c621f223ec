"""A Gaussian blur that spares a robot the seconds of importing torchvision."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def gaussian_blur(pictures: Tensor, sigma: float) -> Tensor:
    """Pictures [..., H, W], whose borders are taken to go on."""
    reach = math.ceil(2.5 * sigma)
    taps = (-0.5 * (torch.arange(-reach, reach + 1).to(pictures) / sigma) ** 2).softmax(0)
    x = functional.pad(pictures.reshape(1, -1, *pictures.shape[-2:]), [reach] * 4, "replicate")
    for kernel in (taps[None], taps[:, None]):
        x = functional.conv2d(x, kernel.expand(x.shape[1], 1, -1, -1), groups=x.shape[1])
    return x.view(pictures.shape)
