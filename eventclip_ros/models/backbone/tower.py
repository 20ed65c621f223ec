"""A backbone's image tower, ready to run."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from eventclip_ros.models.backbone.converted import (
    PREPARED,
    detached,
    read_vit,
    save_tensors,
    save_vit,
)
from eventclip_ros.models.backbone.vit import Vit
from eventclip_ros.models.features import Features
from eventclip_ros.models.runtime.cuda_graph import on_device
from eventclip_ros.models.runtime.int8 import keeps_features, probe_frames, quantise
from eventclip_ros.models.runtime.packed import accelerate
from eventclip_ros.models.runtime.runtime import Runtime, give_back_memory
from eventclip_ros.spec.model import Tap
from eventclip_ros.support.cache import cache_folder, is_whole, trim_cache, warn_of_cache
from eventclip_ros.support.errors import ModelError

NO_VIT = "this needs a backbone with a plain ViT, as each preset has"


class Tower:
    """A `Vit` where the architecture is one, and else the library's own module."""

    def __init__(self, module: nn.Module, runtime: Runtime, size: int, logit_scale: float) -> None:
        self.runtime, self.size, self.logit_scale = runtime, size, logit_scale
        self._module = module.eval().requires_grad_(False)
        self.shape = module.shape if isinstance(module, Vit) else None
        if isinstance(module, Vit):
            accelerate(module)
        self._encode_one = on_device(self._module, runtime.device)

    @property
    def vit(self) -> Vit:
        """It cannot be trained: see `trainable_vit`."""
        if not isinstance(self._module, Vit):
            raise ModelError(f"backbone: {NO_VIT}")
        return self._module

    @torch.inference_mode()
    def encode(self, frames: Tensor, tap: Tap | None = None) -> Features:
        if self.shape and not tap and len(frames) == 1:
            return Features.of(self._encode_one(frames))
        frames = frames.to(self.runtime.device)
        if tap is None:
            return Features.of(self._module(frames))
        return finish(self.vit, self.vit.stem(frames), 0, tap)

    @torch.inference_mode()
    def tokens(self, frames: Tensor, layers: int) -> Tensor:
        return self.vit.tokens(frames.to(self.runtime.device), layers)


def finish(vit: Vit, x: Tensor, done: int, tap: Tap | None) -> Features:
    """From the tokens after `done` layers to features [B]."""
    shape, tapped = vit.shape, None
    at = min(tap.layers, shape.layers) if tap else None
    for number, layer in enumerate(vit.layers[done:], done + 1):
        x = layer(x, vit.pool.needs if at != number == shape.layers else None)
        if tap and number == at:
            patches = functional.layer_norm(x[:, -(shape.grid**2) :].float(), [shape.width])
            picture = patches.transpose(1, 2).unflatten(2, (shape.grid, shape.grid))
            cells = functional.adaptive_avg_pool2d(picture, min(tap.grid, shape.grid))
            tapped = cells.permute(0, 2, 3, 1).flatten(1)
    return Features.of(vit.pool(x).float(), tapped)


def trainable_vit(folder: Path) -> Vit:
    """In fp32, with all weights frozen at first."""
    if (folder / PREPARED).exists():
        return read_vit(folder / PREPARED, torch.float32)[0]
    from eventclip_ros.models.backbone.open_clip_model import ImageTower

    if (vit := ImageTower(folder).as_vit()) is None:
        raise ModelError(f"backbone: {NO_VIT}")
    return vit.requires_grad_(False)


def load_tower(
    folder: Path, runtime: Runtime, identity: str, changes: Mapping[str, Tensor] | None = None
) -> Tower:
    """Unless it came converted, the first call converts the tower, and keeps that in the cache."""
    cached = cache_folder() / "towers" / f"{identity}.safetensors"
    file = folder / PREPARED if (folder / PREPARED).exists() else cached
    if is_whole(file):
        vit, logit_scale = read_vit(file, runtime.tower_dtype)
        with suppress(OSError):
            os.utime(cached)  # The cache gives up first what was used longest ago.
    else:
        from eventclip_ros.models.backbone.open_clip_model import ImageTower

        own = ImageTower(folder)
        if (converted := own.as_vit()) is None:
            return Tower(own.to(runtime.device, runtime.dtype), runtime, own.size, own.logit_scale)
        vit, logit_scale = detached(converted, runtime.tower_dtype), own.logit_scale
        del own, converted
        _keep(lambda: save_vit(vit, logit_scale, cached))
    return ready_tower(vit, runtime, identity, logit_scale, changes)


def ready_tower(
    vit: Vit,
    runtime: Runtime,
    identity: str,
    logit_scale: float = 1.0,
    changes: Mapping[str, Tensor] | None = None,
) -> Tower:
    """At the runtime's precision. `identity` names the weights before their `changes`."""
    in_8_bits = runtime.precision == "int8" and _takes_8_bits(vit, identity)
    replace_weights(vit, changes or {})
    if in_8_bits:
        quantise(vit, runtime.dtype)
    else:
        vit.to(runtime.device, runtime.dtype)
    tower = Tower(vit, runtime, vit.shape.size, logit_scale)
    give_back_memory()
    return tower


def replace_weights(vit: Vit, changes: Mapping[str, Tensor]) -> None:
    """A weight that the tower has no place for would otherwise vanish silently."""
    if unknown := sorted(changes.keys() - vit.state_dict().keys()):
        raise ModelError(f"model: the tower has no place for {', '.join(unknown):.200}")
    vit.load_state_dict(changes, strict=False)


def _takes_8_bits(vit: Vit, identity: str) -> bool:
    """The trial takes a second or two, so a file in the cache says that it has passed."""
    passed = cache_folder() / "towers" / f"{identity}-int8.safetensors"
    if is_whole(passed):
        return True
    if kept := keeps_features(vit, probe_frames(vit.shape.size)):
        _keep(lambda: save_tensors({}, passed))
    return kept


def _keep(save: Callable[[], None]) -> None:
    try:
        save()
    except OSError as error:
        warn_of_cache(error)
    trim_cache()
