"""Where, and in which precision, a backbone runs."""

import sys
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from eventclip_ros.spec.errors import ModelError
from eventclip_ros.spec.settings import Precision

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Runtime:
    """A device and a precision that this machine has."""

    device: torch.device
    precision: str

    def __str__(self) -> str:
        return f"{self.device} {self.precision}"

    @property
    def dtype(self) -> torch.dtype:
        return _DTYPES[self.precision]

    @classmethod
    def choose(cls, device: str = "auto", precision: Precision = "auto") -> "Runtime":
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        chosen = torch.device(device)
        if chosen.type == "cuda" and (chosen.index or 0) >= (gpus := torch.cuda.device_count()):
            cause = f"sees {gpus} CUDA devices" if torch.version.cuda else "is built without CUDA"
            raise ModelError(
                f"device: {device} was asked for, but torch {torch.__version__} in "
                f"{sys.executable} {cause}.\nInstall the torch build for this GPU and its driver "
                "there (on a Jetson, NVIDIA's), or set the device to auto."
            )
        if precision == "auto":
            precision = "fp16" if chosen.type == "cuda" else "bf16" if cpu_has_bf16() else "fp32"
        return cls(chosen, precision)


def cpu_has_bf16() -> bool:
    """Whether bf16 is in the hardware. torch also emulates it, more slowly than fp32."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return bool(flags & {"avx512_bf16", "amx_bf16", "bf16"}) and _onednn_has_bf16()


def _onednn_has_bf16() -> bool:
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


class _PackedLinear(nn.Module):
    """A linear layer with its weights in oneDNN's layout, which torch rebuilds on every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 196)
        self.bias = linear.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            x, self.weight, self.bias, "none", [], ""
        )
        return y


def prepare_for_inference(tower: nn.Module, runtime: Runtime) -> nn.Module:
    """Move and convert a tower in place. It cannot be trained afterwards."""
    tower.to(runtime.device, runtime.dtype).eval().requires_grad_(False)
    # Other architectures may read a layer's weights instead of calling it.
    plain_vit = type(getattr(tower, "trunk", tower)).__name__ == "VisionTransformer"
    if plain_vit and str(runtime) == "cpu bf16" and _onednn_has_bf16():
        for module in list(tower.modules()):
            for name, child in module.named_children():
                if type(child) is nn.Linear:
                    setattr(module, name, _PackedLinear(child))
    return tower
