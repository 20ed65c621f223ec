"""A tower as a converted `Vit` on disk, which loads without open_clip."""

import errno
import json
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from eventclip_ros.models.backbone.vit import Vit, VitShape
from eventclip_ros.support.atomic import draft_of

PREPARED = "image_tower.safetensors"
TEXTS = "texts.safetensors"


def save_tensors(
    tensors: dict[str, Tensor], file: Path, facts: dict[str, str] | None = None
) -> None:
    with draft_of(file) as draft:
        try:
            safetensors.torch.save_file(tensors, draft, facts)
        except safetensors.SafetensorError as error:  # This is how it reports a full disk.
            raise OSError(errno.EIO, str(error)) from error


def detached(vit: Vit, dtype: torch.dtype) -> Vit:
    """With weights of its own, since a mapped file's pages count towards a process for good."""
    tensors = {name: x.to(dtype, copy=True) for name, x in vit.state_dict().items()}
    vit.load_state_dict(tensors, assign=True)
    return vit.eval().requires_grad_(False)


def save_vit(vit: Vit, logit_scale: float, file: Path) -> None:
    facts = {"shape": vit.shape.model_dump_json(), "logit_scale": json.dumps(logit_scale)}
    save_tensors(vit.state_dict(), file, facts)


def read_vit(file: Path, dtype: torch.dtype) -> tuple[Vit, float]:
    """The tower and its logit scale."""
    with safetensors.safe_open(file, "pt") as stored:
        facts = stored.metadata()
    tensors = safetensors.torch.load_file(file)
    with torch.device("meta"):
        vit = Vit(VitShape.model_validate_json(facts["shape"]))
    vit.load_state_dict(tensors, assign=True)
    return detached(vit, dtype), json.loads(facts["logit_scale"])


def read_texts(file: Path) -> dict[str, Tensor]:
    """Features by their text, or none if there is no such file."""
    if not file.exists():
        return {}
    with safetensors.safe_open(file, "pt") as stored:
        texts, features = json.loads(stored.metadata()["texts"]), stored.get_tensor("features")
        return dict(zip(texts, features.clone(), strict=True))


def save_texts(features: dict[str, Tensor], file: Path) -> None:
    tensors = {"features": torch.stack(list(features.values()))}
    save_tensors(tensors, file, {"texts": json.dumps(list(features))})
