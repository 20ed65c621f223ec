"""Where, and in which precision, a backbone runs."""

import sys
from dataclasses import dataclass
from pathlib import Path

import torch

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

    def autocast(self) -> torch.autocast:
        """Runs fp32 weights at this precision."""
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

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
    return bool(flags & {"avx512_bf16", "amx_bf16", "bf16"}) and onednn_has_bf16()


def onednn_has_bf16() -> bool:
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
