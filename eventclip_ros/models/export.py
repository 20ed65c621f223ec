"""A model's networks as ONNX, for TensorRT or another runtime."""

import warnings
from pathlib import Path

import safetensors.torch
import torch

from eventclip_ros.models.backbone.converted import detached
from eventclip_ros.models.backbone.tower import replace_weights, trainable_vit
from eventclip_ros.models.encoders.frames import TOWER
from eventclip_ros.models.model import Model
from eventclip_ros.support.atomic import draft_of


def export_encoder(model: Model, file: Path) -> None:
    """The image tower: `frame`, float32 [1, 3, size, size] of levels 0 to 255, to `features`."""
    vit = detached(trainable_vit(model.backbone.folder), torch.float32)
    if TOWER in model.parts:
        replace_weights(vit, safetensors.torch.load(model.parts[TOWER]))
    frame = torch.zeros(1, 3, vit.shape.size, vit.shape.size)
    with draft_of(file) as draft, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            vit,
            (frame,),
            draft,
            input_names=["frame"],
            output_names=["features"],
            dynamo=True,
            external_data=False,
            verbose=False,
        )
