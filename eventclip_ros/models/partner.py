"""The partner in an ensemble: a classifier that knows events alone, by their histogram."""

import os
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from eventclip_ros.frames.histogram import LEVELS_PER_EVENT
from eventclip_ros.frames.render import Planes
from eventclip_ros.models.cache import Features
from eventclip_ros.models.runtime import Runtime
from eventclip_ros.spec.errors import ModelError
from eventclip_ros.spec.model import ONNX, ModelSpec

CNN_FILE = "partner.safetensors"
ONNX_FILE = "partner.onnx"
CNN_SIDE = 128
_FREE_SIDE = 224

Partner = Callable[[Sequence[Planes]], Features]
"""From T histograms to logits [T, K]."""


def counts_of(histograms: Sequence[Planes], height: int, width: int) -> Tensor:
    """Events in a sensor pixel, [T, 2, height, width], with ON first."""
    resized = [
        functional.interpolate(
            torch.tensor(h[None]).float(), (height, width), mode="bilinear", antialias=True
        )
        for h in histograms
    ]
    return torch.cat(resized) / LEVELS_PER_EVENT


class Cnn(nn.Module):
    """A timm model on counts [B, 2, H, W]."""

    def __init__(self, name: str, labels: int, *, pretrained: bool = False) -> None:
        super().__init__()
        import timm

        if not timm.is_model(name):
            raise ModelError(f"cnn: {name!r} is none of timm.list_models()")
        try:
            self.network = timm.create_model(name, pretrained, in_chans=2, num_classes=labels)
        except Exception as error:  # The hub's client raises many unrelated types.
            raise ModelError(
                f"cnn: {name} cannot be loaded ({type(error).__name__}).\n"
                f"With no network, --cnn {name.partition('.')[0]} starts from random weights."
            ) from error
        self.to(memory_format=torch.channels_last)

    def forward(self, counts: Tensor) -> Tensor:
        return self.network(counts.log1p().contiguous(memory_format=torch.channels_last))


def load_partner(spec: ModelSpec, parts: Mapping[str, bytes], runtime: Runtime) -> Partner | None:
    if not spec.head or not spec.head.partner:
        return None
    if spec.head.partner == ONNX:
        return exported_partner(parts[ONNX_FILE], spec.head.labels)
    cnn = Cnn(spec.head.partner, spec.head.labels)
    cnn.load_state_dict(safetensors.torch.load(parts[CNN_FILE]))
    cnn.to(runtime.device, runtime.dtype).eval()

    @torch.inference_mode()
    def logits(histograms: Sequence[Planes]) -> Features:
        counts = counts_of(histograms, CNN_SIDE, CNN_SIDE).to(runtime.device, runtime.dtype)
        return cnn(counts).float().cpu().numpy()

    return logits


def exported_partner(onnx: bytes, labels: int) -> Partner:
    """A user's own model. ONNX holds no code, unlike torch's formats."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
        (given,) = session.get_inputs()
        height, width = (side if isinstance(side, int) else _FREE_SIDE for side in given.shape[2:])

        def logits(histograms: Sequence[Planes]) -> Features:
            counts = counts_of(histograms, height, width).numpy()
            outputs = [session.run(None, {given.name: one[None]})[0] for one in counts]
            return np.concatenate(outputs).astype(np.float32)

        shape = logits([np.zeros((2, height, width), np.uint8)]).shape
    except Exception as error:  # ONNX Runtime's errors share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"partner: it is no ONNX model of one float32 input [1, 2, height, width]: {cause:.200}"
        ) from error
    if shape != (1, labels):
        raise ModelError(f"partner: it gives logits of {list(shape)}, not [1, {labels}]")
    return logits
