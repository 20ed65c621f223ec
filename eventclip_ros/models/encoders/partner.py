"""The partner in an ensemble: a classifier that knows events alone, by their histogram."""

import os
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from eventclip_ros.frames.histogram import LEVELS_PER_EVENT
from eventclip_ros.frames.view import View
from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.spec.heads import ONNX, EnsembleSpec
from eventclip_ros.support.errors import ModelError

CNN_FILE = "partner.safetensors"
ONNX_FILE = "partner.onnx"
CNN_SIDE = 128
_FREE_SIDE = 224

Partner = Callable[[Sequence[View]], Tensor]
"""From T views' histograms to logits [T, K]."""


def counts_of(views: Sequence[View], height: int, width: int) -> Tensor:
    """Events in a sensor pixel, [T, 2, height, width], with ON first."""
    resized = [
        functional.interpolate(
            torch.tensor(view.histogram)[None].float(),
            (height, width),
            mode="bilinear",
            antialias=True,
        )
        for view in views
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


def load_partner(spec: EnsembleSpec, parts: Mapping[str, bytes], runtime: Runtime) -> Partner:
    if spec.partner == ONNX:
        return exported_partner(parts[ONNX_FILE], spec.labels)
    cnn = Cnn(spec.partner, spec.labels)
    cnn.load_state_dict(safetensors.torch.load(parts[CNN_FILE]))
    cnn.to(runtime.device, runtime.dtype).eval()

    @torch.inference_mode()
    def logits(views: Sequence[View]) -> Tensor:
        counts = counts_of(views, CNN_SIDE, CNN_SIDE).to(runtime.device, runtime.dtype)
        return cnn(counts).float().cpu()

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

        def logits(views: Sequence[View]) -> Tensor:
            counts = counts_of(views, height, width).numpy()
            outputs = [session.run(None, {given.name: one[None]})[0] for one in counts]
            return torch.tensor(np.concatenate(outputs)).float()

        shape = session.run(None, {given.name: np.zeros((1, 2, height, width), np.float32)})[
            0
        ].shape
    except Exception as error:  # ONNX Runtime's errors share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"partner: it is no ONNX model of one float32 input [1, 2, height, width]: {cause:.200}"
        ) from error
    if shape != (1, labels):
        raise ModelError(f"partner: it gives logits of {list(shape)}, not [1, {labels}]")
    return logits
