"""A tower's linear layers in 8 bits, if that keeps its features."""

import copy
import functools
import logging

import torch
from torch import Tensor, nn
from torch.nn import functional

from eventclip_ros.models.backbone.vit import Activation, Mlp
from eventclip_ros.models.runtime.kernels import GAIN, from_sums, to_levels

_LEAST_COSINE = 0.997
# GELU's exact form differs from the one with tanh by far less than 8 bits resolve.
_GATES: dict[Activation | None, tuple[float, float]] = {
    None: (0.0, 0.0),
    "quick": (1.702, 0.0),
    "tanh": (1.5957691, 0.0713548),
    "gelu": (1.5957691, 0.0713548),
}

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
    sums = _product(levels, weight, torch.ones(64), zeros)
    return 127 if bool((sums == 64 * 255 * 127).all()) else 63


def _product(levels: Tensor, weight: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
    """Of levels from 0 to 255. oneDNN is slower where it must take off a zero point itself."""
    return torch.ops.onednn.qlinear_pointwise(
        levels, 1.0, 0, weight, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )


class Int8Linear(nn.Module):
    """A few tokens and a few inputs are far larger than the rest, which 8 bits cannot hold.

    So each token has a scale of its own, and inputs and weights are rotated alike (as in QuaRot).
    """

    def __init__(self, linear: nn.Linear, dtype: torch.dtype = torch.float32) -> None:
        """It takes any type of float, and gives `dtype`."""
        super().__init__()
        weight = linear.weight.detach().float().contiguous()
        levels = torch.empty(weight.shape, dtype=torch.int8)
        steps = to_levels(weight.numpy(), most_weight(), 0, levels.numpy().view("uint8"))
        self._weight = torch.ops.onednn.qlinear_prepack(levels, [196, linear.in_features])
        self._scales = torch.from_numpy(steps) / GAIN**2
        self._offsets = (128 * levels.numpy().sum(1, "int32") * steps / GAIN**2).astype("float32")
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._bias, self._dtype = linear.bias.detach().float().numpy().copy(), dtype
        self.activation: Activation | None = None

    def forward(self, x: Tensor) -> Tensor:
        rows = x.float().flatten(0, -2).contiguous()
        levels = torch.empty(rows.shape, dtype=torch.uint8)
        steps = to_levels(rows.numpy(), 127, 128, levels.numpy())
        sums = _product(levels, self._weight, self._scales, self._zeros)
        from_sums(sums.numpy(), self._offsets, steps, self._bias, _GATES[self.activation])
        return sums.unflatten(0, x.shape[:-1]).to(self._dtype)


def quantise(network: nn.Module, attention: torch.dtype) -> None:
    """Change an fp32 network in place. Its attention then runs in the given type."""
    for name, module in list(network.named_modules()):
        if type(module) is nn.Linear and module.bias is not None:  # The stem's have none.
            dtype = attention if name.endswith(("query", "key_value")) else torch.float32
            network.set_submodule(name, Int8Linear(module, dtype))
    for mlp in network.modules():
        if isinstance(mlp, Mlp):
            mlp.up.activation, mlp.activation = mlp.activation, None  # type: ignore[assignment]


@torch.no_grad()
def keeps_features(network: nn.Module, probes: Tensor) -> bool:
    """Whether an fp32 network can go to 8 bits on this processor."""
    trial = copy.deepcopy(network, {id(weight): weight for weight in network.parameters()})
    try:
        quantise(trial, torch.float32)
        rounded = trial(probes)
    except (RuntimeError, AttributeError):  # The kernels are private to torch.
        _log.warning("This build of torch has no int8 kernels that fit, so int8 is not used")
        return False
    if functional.cosine_similarity(rounded, network(probes), dim=-1).mean() > _LEAST_COSINE:
        return True
    _log.warning("int8 would change this backbone's features here, so it is not used")
    return False


def probe_frames(size: int) -> Tensor:
    """Patches of many sizes, in colour, and in grey within a margin as reconstructions are."""
    random, frames = torch.Generator().manual_seed(0), []
    for margin, channels in ((0, 3), (size // 6, 1)):
        octaves = [
            torch.randn(1, channels, side, side, generator=random) for side in (3, 7, 19, 53)
        ]
        fields = [functional.interpolate(o, size - 2 * margin, mode="bicubic") for o in octaves]
        picture = 30 * (fields[0] + 0.5 * fields[2]).sign() + 35 * fields[1] + 12 * fields[3]
        frames.append(functional.pad(picture, [margin] * 4).expand(-1, 3, -1, -1))
    return (128 + torch.cat(frames)).clamp(0, 255).byte()
