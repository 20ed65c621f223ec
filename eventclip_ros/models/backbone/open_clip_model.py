"""Loads an open_clip model. Importing this takes seconds, so a warm start does without it."""

import functools
import logging
from pathlib import Path
from typing import Any

import numpy as np
import open_clip
import safetensors
import torch
from torch import nn

from eventclip_ros.models.backbone.conversion import as_vit
from eventclip_ros.models.backbone.converted import PREPARED
from eventclip_ros.models.backbone.download import weights_in
from eventclip_ros.models.backbone.vit import Vit
from eventclip_ros.support.errors import ModelError


def map_open_clip(folder: Path) -> Any:
    """The fp32 model, with its weights mapped from disk: a tower costs nothing until it runs."""
    # Parameters without storage skip the seconds and gigabytes of random initialisation.
    hook = nn.modules.module.register_module_parameter_registration_hook(_without_storage)
    loggers = logging.getLogger(), logging.getLogger("open_clip.factory")  # By its version.
    try:
        for logger in loggers:
            logger.addFilter(_not_of_missing_weights)
        try:
            with _StayOnMeta():
                clip = open_clip.create_model(
                    f"local-dir:{folder}", load_weights=False, pretrained_text=False
                )
        finally:
            hook.remove()
            for logger in loggers:
                logger.removeFilter(_not_of_missing_weights)
        if _lacks_image_tower(folder):
            clip.visual = None
        clip.load_state_dict = functools.partial(clip.load_state_dict, assign=True)
        open_clip.load_checkpoint(clip, str(weights_in(folder)), weights_only=True)
        del clip.load_state_dict
    except Exception as error:  # open_clip, timm and safetensors share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"the backbone in {folder} cannot be loaded: {cause}") from error
    for module in clip.modules():
        for parameter in module.parameters(recurse=False):
            # A vocabulary's table may have a gigabyte, of which a text needs a few rows.
            if not (isinstance(module, nn.Embedding) and (folder / PREPARED).exists()):
                parameter.data = parameter.data.float()
    return clip.eval()


def _lacks_image_tower(folder: Path) -> bool:
    """A packed folder has it only as converted."""
    if not (folder / PREPARED).exists():
        return False
    with safetensors.safe_open(str(weights_in(folder)), "pt") as stored:
        return not any(name.startswith("visual.") for name in stored.keys())  # noqa: SIM118


def _not_of_missing_weights(record: logging.LogRecord) -> bool:
    """They are loaded right after the model is made."""
    return "No pretrained weights" not in record.getMessage()


def _without_storage(_module: nn.Module, _name: str, parameter: nn.Parameter) -> Any:
    return nn.Parameter(parameter.to("meta"))


class _StayOnMeta(torch.overrides.TorchFunctionMode):
    """open_clip moves a new model to its device, which parameters without storage cannot do."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.to and args[0].is_meta:
            return args[0]
        return func(*args, **(kwargs or {}))


class ImageTower(nn.Module):
    """A folder's image tower as the library has it, for frames of levels 0 to 255."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, folder: Path) -> None:
        super().__init__()
        clip = map_open_clip(folder)
        preprocess = open_clip.get_model_preprocess_cfg(clip)
        self.visual = clip.visual
        self.size = int(np.max(preprocess["size"]))
        self.logit_scale = float(clip.logit_scale.detach().exp())
        for key in ("mean", "std"):
            self.register_buffer(key, 255 * torch.tensor(preprocess[key]).view(3, 1, 1))

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        features = self.visual((frames - self.mean) / self.std)
        return features[0] if isinstance(features, tuple) else features

    def as_vit(self) -> Vit | None:
        return as_vit(self.visual, self.size, self.mean, self.std)
