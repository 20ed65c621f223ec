"""Where, and in which precision, a backbone runs."""

import ctypes
import functools
import gc
import logging
import sys
from dataclasses import dataclass
from pathlib import Path

import torch

from eventclip_ros.spec.settings import Precision
from eventclip_ros.support.errors import ModelError

_DTYPES = {
    "fp32": torch.float32,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
}


_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runtime:
    """A device and a precision that this machine has."""

    device: torch.device
    precision: str

    def __str__(self) -> str:
        return f"{self.device} {self.precision}"

    @property
    def dtype(self) -> torch.dtype:
        """Under int8, of all but the towers' linear layers."""
        if self.precision == "int8":
            return torch.bfloat16 if _has_bf16() else torch.float32
        return _DTYPES[self.precision]

    @property
    def tower_dtype(self) -> torch.dtype:
        """What a tower is to be loaded in."""
        return torch.float32 if self.precision == "int8" else self.dtype

    def autocast(self) -> torch.autocast:
        """Runs fp32 weights at this precision."""
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    @classmethod
    def choose(cls, device: str = "auto", precision: Precision = "auto") -> "Runtime":
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
            if device == "cuda" and (cause := _why_unusable(torch.device(device))):
                _log.warning("Taking the CPU, since torch %s %s", torch.__version__, cause)
                device = "cpu"
        chosen = torch.device(device)
        if chosen.type == "cuda" and (cause := _why_unusable(chosen)):
            raise ModelError(
                f"device: {device} was asked for, but torch {torch.__version__} in "
                f"{sys.executable} {cause}.\nInstall the torch build for this GPU and its driver "
                "there (on a Jetson, NVIDIA's), or set the device to auto."
            )
        if precision == "auto":
            precision = "fp16" if chosen.type == "cuda" else _fastest_on_this_cpu()
        if precision == "int8" and chosen.type == "cuda":
            raise ModelError("precision: int8 is for CPUs. On CUDA, take auto.")
        return cls(chosen, precision)


def _why_unusable(gpu: torch.device) -> str:
    """torch counts a GPU as available even if it has no kernels for it. Only running one tells."""
    if (gpu.index or 0) >= (gpus := torch.cuda.device_count()):
        return f"sees {gpus} CUDA devices" if torch.version.cuda else "is built without CUDA"
    try:
        torch.ones(1, device=gpu).add(1).item()
    except RuntimeError as error:
        return f"cannot run on this GPU ({str(error).strip().splitlines()[0]})"
    return ""


def _fastest_on_this_cpu() -> Precision:
    if "avx2" in _cpu_flags() and not ("amx_bf16" in _cpu_flags() and _has_bf16()):
        return "int8"
    return "bf16" if _has_bf16() else "fp32"


def _has_bf16() -> bool:
    """In the hardware. torch also emulates it, more slowly than fp32."""
    return bool(_cpu_flags() & {"avx512_bf16", "amx_bf16", "bf16"}) and onednn_has_bf16()


@functools.cache
def _cpu_flags() -> frozenset[str]:
    return frozenset(Path("/proc/cpuinfo").read_text().split())


def onednn_has_bf16() -> bool:
    """The question is private to torch, so a build may not know it."""
    supported = getattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: False)
    return torch.backends.mkldnn.is_available() and supported()


def give_back_memory() -> None:
    """glibc keeps what loading a tower has freed, which is hundreds of megabytes."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
