"""Linear layers in 8 bits, but only as many as keep the tower's features."""

import functools
import logging
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from eventclip_ros.models.backbone.vit import Vit

# Of the linear layers, the least sensitive of these shares are tried in turn.
_SHARES = (1.0, 0.9, 0.8, 0.6)
# Real frames lose some seven times as much as the probes do.
_LEAST_COSINE = 0.998
_PROBES = 4

_log = logging.getLogger(__name__)


@functools.cache
def most_weight() -> int:
    """Without VNNI, a processor adds pairs of products in 16 bits, which 8-bit weights overflow."""
    weight = torch.ops.onednn.qlinear_prepack(
        torch.full((64, 64), 127, dtype=torch.int8), [196, 64]
    )
    levels, zeros = (
        torch.full((196, 64), 255, dtype=torch.uint8),
        torch.zeros(64, dtype=torch.int64),
    )
    sums = _product(levels, weight, torch.ones(64), zeros, torch.float32)
    return 127 if bool((sums == 64 * 127 * 127).all()) else 63


def _product(
    levels: Tensor, weight: Tensor, scales: Tensor, zeros: Tensor, dtype: torch.dtype
) -> Tensor:
    """Of levels from 0 to 255, with 128 for 0."""
    return torch.ops.onednn.qlinear_pointwise(
        levels, 1.0, 128, weight, scales, zeros, None, 1.0, 0, dtype, "none", [], ""
    )


class Int8Linear(nn.Module):
    """Each token has a scale of its own, since a few are far larger than the rest.

    `balance` [2, in] is each input's mean, and a factor that moves its size into the weights
    (as in SmoothQuant).
    """

    def __init__(self, linear: nn.Linear, balance: Tensor) -> None:
        super().__init__()
        (mean, factor), weight = balance.float(), linear.weight.detach().float()
        self._scales = (weight / factor).abs().amax(1).clamp(min=1e-12) / most_weight()
        levels = (weight / factor / self._scales[:, None]).round().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(levels, [196, len(mean)])
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._bias = (linear.bias.detach().float() + weight @ mean).to(linear.weight.dtype)
        self._factor, self._shift = factor, -mean * factor

    def forward(self, x: Tensor) -> Tensor:
        y = torch.addcmul(self._shift, x, self._factor)
        steps = y.abs().amax(-1, keepdim=True).clamp_(min=1e-6) / 127
        levels = y.div_(steps).add_(128.5).to(torch.uint8)
        product = _product(levels, self._weight, self._scales, self._zeros, x.dtype)
        return torch.addcmul(self._bias, product, steps.to(x.dtype), out=product)


def quantise(vit: Vit, balances: Mapping[str, Tensor]) -> None:
    for name, balance in balances.items():
        vit.set_submodule(name, Int8Linear(vit.get_submodule(name), balance))  # type: ignore[arg-type]


@torch.no_grad()
def safe_balances(vit: Vit) -> dict[str, Tensor]:
    """For the layers of an fp32 tower that can go to 8 bits on this processor, which may be none.

    Other frames than those that the balances come from must keep their features.
    """
    fitted, checked = _probe_frames(vit.shape.size).chunk(2)
    linears = {n: m for n, m in vit.layers.named_modules(prefix="layers") if type(m) is nn.Linear}
    found: dict[str, tuple[float, Tensor]] = {}

    def study(name: str, linear: nn.Linear, inputs: tuple[Tensor], output: Tensor) -> None:
        x, y = inputs[0].flatten(0, -2), output.flatten(0, -2)
        spread = x.std(0) + 0.1 * x.std(0).mean() + 1e-6
        balance = torch.stack([x.mean(0), (linear.weight.norm(dim=0) / spread).sqrt() + 1e-6])
        errors = (Int8Linear(linear, balance)(x) - y).norm(dim=1) / (y - y.median(0)[0]).norm(dim=1)
        found[name] = float(errors.median()), balance

    hooks = [m.register_forward_hook(functools.partial(study, n)) for n, m in linears.items()]
    try:
        vit(fitted)
    except (RuntimeError, AttributeError):  # The kernels are private to torch.
        _log.warning("This build of torch has no int8 kernels that fit, so fp32 is used")
        return {}
    finally:
        for hook in hooks:
            hook.remove()
    exact, ranked = vit(checked), sorted(found, key=lambda name: found[name][0])
    for share in _SHARES:
        balances = {name: found[name][1] for name in ranked[: round(share * len(ranked))]}
        quantise(vit, balances)
        cosine = float(functional.cosine_similarity(vit(checked), exact).mean())
        for name, linear in linears.items():
            vit.set_submodule(name, linear)
        _log.debug("%.0f%% of the layers in int8: cosine %.4f", 100 * share, cosine)
        if cosine >= _LEAST_COSINE:
            return balances
    _log.warning("int8 would change this backbone's features here, so it is not used")
    return {}


def _probe_frames(size: int) -> Tensor:
    """Patches of many sizes, in grey within a margin as reconstructions are, and in colour."""
    random, frames = torch.Generator().manual_seed(0), []
    for index in range(2 * _PROBES):
        margin, channels = (size // 6, 1) if index % _PROBES else (0, 3)
        octaves = [
            torch.randn(1, channels, side, side, generator=random) for side in (3, 7, 19, 53)
        ]
        fields = [functional.interpolate(o, size - 2 * margin, mode="bicubic") for o in octaves]
        picture = 30 * (fields[0] + 0.5 * fields[2]).sign() + 35 * fields[1] + 12 * fields[3]
        frames.append(functional.pad(picture, [margin] * 4).expand(-1, 3, -1, -1))
    return (128 + torch.cat(frames)).clamp(0, 255).byte()
