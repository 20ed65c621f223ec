"""An open_clip model: frames and texts in, features out."""

import functools
import hashlib
import logging
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import open_clip
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import nn

from eventclip_ros.models.cache import Features, cached_features
from eventclip_ros.models.download import CONFIG, weights_in
from eventclip_ros.models.runtime import Runtime, prepare_for_inference
from eventclip_ros.models.tokens import tokenize
from eventclip_ros.spec.errors import ModelError


def map_clip(folder: Path) -> Any:
    """The fp32 model, with its weights mapped from disk: a tower costs nothing until it runs."""
    # Parameters without storage skip the seconds and gigabytes of random initialisation.
    hook = nn.modules.module.register_module_parameter_registration_hook(_without_storage)
    logger = logging.getLogger("open_clip.factory")
    try:
        logger.disabled = True  # It would warn that the model has no weights yet.
        try:
            with _StayOnMeta():
                clip = open_clip.create_model(
                    f"local-dir:{folder}", load_weights=False, pretrained_text=False
                )
        finally:
            hook.remove()
            logger.disabled = False
        clip.load_state_dict = functools.partial(clip.load_state_dict, assign=True)
        open_clip.load_checkpoint(clip, str(weights_in(folder)), weights_only=True)
        del clip.load_state_dict
    except Exception as error:  # open_clip, timm and safetensors share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"the backbone in {folder} cannot be loaded: {cause}") from error
    return clip.float().eval()


def _without_storage(_module: nn.Module, _name: str, parameter: nn.Parameter) -> Any:
    return nn.Parameter(parameter.to("meta"))


class _StayOnMeta(torch.overrides.TorchFunctionMode):
    """open_clip moves a new model to its device, which parameters without storage cannot do."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.to and args[0].is_meta:
            return args[0]
        return func(*args, **(kwargs or {}))


def _identity(folder: Path, runtime: Runtime) -> str:
    """Differs whenever features could: by the files, the architecture or the runtime."""
    files = [
        (f.name, f.stat().st_size, f.stat().st_mtime_ns)
        for f in folder.iterdir()
        if f.name != CONFIG
    ]
    facts = (sorted(files), (folder / CONFIG).read_text(), str(runtime))
    return hashlib.sha256(repr(facts).encode()).hexdigest()


class Backbone:
    """Holds the image tower alone. The text tower is loaded only for texts that are new."""

    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self.runtime = runtime
        self.folder = folder
        self.identity = _identity(folder, runtime)
        clip = map_clip(self.folder)
        preprocess = open_clip.get_model_preprocess_cfg(clip)
        self.size = int(np.max(preprocess["size"]))
        self.logit_scale = float(clip.logit_scale.detach().exp())
        mean, std = (
            255 * torch.tensor(preprocess[key], device=runtime.device).view(3, 1, 1)
            for key in ("mean", "std")
        )
        self._mean, self._std = mean, std
        self._tower = prepare_for_inference(clip.visual, runtime)

    def is_from(self, folder: Path, runtime: Runtime) -> bool:
        return folder == self.folder and _identity(folder, runtime) == self.identity

    @functools.cached_property
    def fingerprint(self) -> str:
        """Tells these weights from others, wherever they are copied to. It samples the file."""
        content = np.memmap(str(weights_in(self.folder)), mode="r")
        starts = np.linspace(0, len(content), 256, endpoint=False).astype(np.int64)
        return hashlib.sha256(b"".join(bytes(content[at : at + 4096]) for at in starts)).hexdigest()

    def copy_to(self, folder: Path) -> None:
        """The configuration, the tokenizer, and the weights as safetensors in any case."""
        folder.mkdir()
        for file in self.folder.iterdir():
            if (
                file.suffix in (".json", ".txt", ".model")
                or file.name == "open_clip_model.safetensors"
            ):
                shutil.copyfile(file, folder / file.name)
        if not weights_in(folder):
            safetensors.torch.save_model(
                map_clip(self.folder), str(folder / "open_clip_model.safetensors")
            )

    @torch.inference_mode()
    def encode_frames(self, frames: NDArray[np.uint8]) -> Features:
        """Frames [B, 1 or 3, size, size] to features [B, D], not normalised."""
        pixels = torch.tensor(frames, device=self.runtime.device)
        features = self._tower(((pixels - self._mean) / self._std).to(self.runtime.dtype))
        pooled: torch.Tensor = features[0] if isinstance(features, tuple) else features
        return pooled.float().cpu().numpy()

    def encode_texts(self, texts: Sequence[str]) -> Features:
        """Texts to features [N, D] of unit length, each computed once and kept on disk."""
        return np.stack(
            cached_features(f"text {self.identity}", texts, str.encode, self._encode_new_texts)
        )

    @torch.no_grad()
    def _encode_new_texts(self, texts: Sequence[str]) -> Iterator[Features]:
        device, dtype = self.runtime.device, self.runtime.dtype
        tokens = tokenize(self.folder, texts)
        clip = map_clip(self.folder)
        clip.visual = None
        clip.to(device)
        for batch in tokens.split(32):
            with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
                features = clip.encode_text(batch.to(device))
            yield nn.functional.normalize(features.float(), dim=-1).cpu().numpy()
