"""A small U-Net from a window's time bins to a grey picture."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from eventclip_ros.spec.framing import BINS

_WIDTHS = (32, 64, 96, 96)
STRIDE = 2 ** len(_WIDTHS)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)
        nn.init.zeros_(self.second.weight)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x).relu_())


class _Level(nn.Module):
    """Works at one resolution, before and after handing down to the coarser ones."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        width, self._last = widths[0], len(widths) == 1
        self.before = _Residual(width)
        if not self._last:
            self.down = nn.Conv2d(width, widths[1], 2, stride=2)
            self.coarser = _Level(widths[1:])
            self.up = nn.Conv2d(widths[1], width, 1)
        # The third level has none, which keeps the weights under 2 MB.
        self.after = _Residual(width) if len(widths) != 2 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(x)
        if not self._last:
            coarse = self.up(self.coarser(self.down(x)))
            x = x + functional.interpolate(coarse, scale_factor=2.0)
        return self.after(x)


class UNet(nn.Module):
    """Takes any height and width. It starts at half resolution, where a CPU is efficient."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(BINS, 48, 4, stride=2, padding=1)
        self.mix = nn.Conv2d(48, _WIDTHS[0], 3, padding=1)
        self.levels = _Level(_WIDTHS)
        self.head = nn.Conv2d(_WIDTHS[0], 4, 3, padding=1)

    def forward(self, planes: Tensor) -> Tensor:
        """uint8 time bins [B, BINS, H, W] to pictures [B, 1, H, W], from about 0 to 1."""
        height, width = planes.shape[-2:]
        net = planes.float() - 128
        # The contrast threshold is unknown, so only a count's size against the others has meaning.
        size = net.abs()
        typical = (size.sum((1, 2, 3), keepdim=True) + 1) / (
            size.sign().sum((1, 2, 3), keepdim=True) + 1
        )
        x = functional.pad((net / typical).clamp_(-4, 4), (0, -width % STRIDE, 0, -height % STRIDE))
        x = x.to(self.stem.weight.dtype, memory_format=torch.channels_last)
        x = self.head(self.levels(self.mix(self.stem(x).relu_())))
        return 0.5 + 0.25 * functional.pixel_shuffle(x, 2)[..., :height, :width].float()
