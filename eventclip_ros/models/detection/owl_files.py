"""OWL-ViT's published files, and their weights under the names of this package's tower."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor

from eventclip_ros.models.backbone.vit import Vit, VitShape
from eventclip_ros.support.cache import is_whole
from eventclip_ros.support.errors import ModelError
from eventclip_ros.support.hub import limit_hub_timeout

REPOSITORY = "google/owlvit-base-patch32"
WEIGHTS = "model.safetensors"
FILES = (WEIGHTS, "config.json", "tokenizer_config.json", "vocab.json", "merges.txt")
_MEAN = 255 * torch.tensor([0.48145466, 0.4578275, 0.40821073]).view(3, 1, 1)
_STD = 255 * torch.tensor([0.26862954, 0.26130258, 0.27577711]).view(3, 1, 1)
_LAYER = {
    "norm": "layer_norm1",
    "query": "self_attn.q_proj",
    "out": "self_attn.out_proj",
    "mlp.norm": "layer_norm2",
    "mlp.up": "mlp.fc1",
    "mlp.down": "mlp.fc2",
}

_log = logging.getLogger(__name__)


def downloaded() -> Path:
    """The folder in the hub's cache. Only the first call needs a network."""
    import huggingface_hub

    def snapshot(*, local: bool) -> Path:
        fetch = huggingface_hub.snapshot_download
        return Path(fetch(REPOSITORY, allow_patterns=list(FILES), local_files_only=local))

    with suppress(OSError):
        folder = snapshot(local=True)
        if not (damaged := [folder / name for name in FILES if not is_whole(folder / name)]):
            return folder
        for file in damaged:  # The hub's client would trust them again.
            file.resolve().unlink(missing_ok=True)
            file.unlink(missing_ok=True)
    _log.info("Fetching %s, once", REPOSITORY)
    limit_hub_timeout()
    try:
        return snapshot(local=False)
    except Exception as error:  # The hub's client raises many unrelated types.
        raise ModelError(
            f"{REPOSITORY} is not in the cache and cannot be downloaded ({type(error).__name__}).\n"
            "On a machine with a network, run `eventclip pack --detect`, and copy its folder here."
        ) from error


def as_vit(folder: Path, weights: Mapping[str, Tensor], grid: int) -> tuple[Vit, int]:
    """The image tower with the top left `grid` × `grid` of its positions, and their whole grid.

    A smaller picture then looks like a part of a large one. Interpolating the positions instead
    loses a third of the precision.
    """
    config = json.loads((folder / "config.json").read_bytes())["vision_config"]
    prefix = "owlvit.vision_model."
    own = {name.removeprefix(prefix): x for name, x in weights.items() if name.startswith(prefix)}
    kernel = own["embeddings.patch_embedding.weight"] / _STD
    positions = own["embeddings.position_embedding.weight"]
    whole, width, patch = round((len(positions) - 1) ** 0.5), len(kernel), kernel.shape[-1]
    patches = positions[1:].unflatten(0, (whole, whole))[:grid, :grid].flatten(0, 1)
    parts = {
        "stem.colour.weight": kernel.flatten(1),
        "stem.positions": torch.cat(
            [
                positions[:1] + own["embeddings.class_embedding"],
                patches + (kernel * (128 - _MEAN)).sum((1, 2, 3)),
            ]
        ),
        "pool.out.weight": weights["owlvit.visual_projection.weight"],
    }
    parts["pool.out.bias"] = torch.zeros(len(parts["pool.out.weight"]))
    for kind in ("weight", "bias"):
        parts[f"stem.norm.{kind}"] = own[f"pre_layernorm.{kind}"]
        parts[f"pool.norm.{kind}"] = own[f"post_layernorm.{kind}"]
        for n in range(config["num_hidden_layers"]):
            layer = f"encoder.layers.{n}"
            parts |= {
                f"layers.{n}.{a}.{kind}": own[f"{layer}.{b}.{kind}"] for a, b in _LAYER.items()
            }
            halves = [own[f"{layer}.self_attn.{half}_proj.{kind}"] for half in "kv"]
            parts[f"layers.{n}.key_value.{kind}"] = torch.cat(halves)
    shape = VitShape(
        size=grid * patch,
        patch=patch,
        width=width,
        heads=config["num_attention_heads"],
        hidden=config["intermediate_size"],
        layers=config["num_hidden_layers"],
        features=len(parts["pool.out.bias"]),
        activation="quick",
        pooling="token",
        eps=config["layer_norm_eps"],
    )
    with torch.device("meta"):
        vit = Vit(shape)
    vit.load_state_dict(parts, assign=True)
    return vit, whole
