"""Faster layers for a `Vit` that will not be trained again."""

import torch
from torch import Tensor, nn

from eventclip_ros.models.backbone.vit import Mlp, Vit
from eventclip_ros.models.runtime.runtime import onednn_has_bf16

_USUAL_TOKENS = 196


class _PackedLinear(nn.Module):
    """A linear layer with its weights in oneDNN's layout, which torch rebuilds on every call."""

    def __init__(self, linear: nn.Linear, gelu: str = "") -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _USUAL_TOKENS)
        self.bias, self._gelu = linear.bias, gelu

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = torch.ops.mkldnn._linear_pointwise(
            x, self.weight, self.bias, "gelu" if self._gelu else "none", [], self._gelu
        )
        return y


@torch.no_grad()
def accelerate(vit: Vit) -> None:
    """Change the tower in place. Its features stay the same, but for rounding."""
    colour = vit.stem.colour
    vit.stem.grey = grey = nn.Linear(colour.in_features // 3, colour.out_features, False, "meta")
    weight = colour.weight.float().unflatten(1, (3, -1)).sum(1)
    grey.weight = nn.Parameter(weight.to(colour.weight), requires_grad=False)
    if not (weight.is_cpu and colour.weight.dtype == torch.bfloat16 and _can_pack()):
        return
    for module in [m for m in vit.modules() if not isinstance(m, nn.Linear)]:
        if (
            isinstance(module, Mlp)
            and module.activation != "quick"
            and type(module.up) is nn.Linear
        ):
            gelu = "tanh" if module.activation == "tanh" else "none"
            module.up, module.activation = _PackedLinear(module.up, gelu), None  # type: ignore[assignment]
        for name in [name for name, child in module.named_children() if type(child) is nn.Linear]:
            setattr(module, name, _PackedLinear(getattr(module, name)))


def _can_pack() -> bool:
    """The operations are private to torch. Where a build lacks them, the plain layers stay."""
    try:
        linear = nn.Linear(16, 16, dtype=torch.bfloat16)
        return onednn_has_bf16() and _PackedLinear(linear, "tanh")(linear.weight).shape == (16, 16)
    except (AttributeError, RuntimeError, TypeError):
        return False
