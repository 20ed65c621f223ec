"""An open_clip model: frames and texts in, features out."""

import copy
import functools
import hashlib
import shutil
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray

from eventclip_ros.models.backbone.converted import (
    PREPARED,
    TEXTS,
    detached,
    read_texts,
    save_tensors,
    save_texts,
    save_vit,
)
from eventclip_ros.models.backbone.download import CONFIG, weights_in
from eventclip_ros.models.backbone.tower import Tower, load_tower, trainable_vit
from eventclip_ros.models.feature_cache import cached_features
from eventclip_ros.models.features import Features
from eventclip_ros.models.runtime.runtime import Runtime, give_back_memory
from eventclip_ros.spec.model import Tap
from eventclip_ros.support.cache import code_hash

_REMEMBERED_TEXTS = 10_000


def _identity(folder: Path, runtime: Runtime) -> str:
    """Differs whenever features could: by the files, the runtime, torch or this package."""
    files = [
        (f.name, f.stat().st_size, f.stat().st_mtime_ns)
        for f in folder.iterdir()
        if f.name != CONFIG and f.suffix
    ]
    code = torch.__version__, code_hash("models/backbone", "models/runtime")
    facts = (sorted(files), (folder / CONFIG).read_text(), str(runtime), code)
    return hashlib.sha256(repr(facts).encode()).hexdigest()


class Backbone:
    """Holds the image tower alone. The text tower is loaded only for texts that are new."""

    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self.runtime = runtime
        self.folder = folder
        self.identity = _identity(folder, runtime)
        self.tower: Tower = load_tower(folder, runtime, self.identity)
        self.size, self.logit_scale = self.tower.size, self.tower.logit_scale
        self._texts = read_texts(folder / TEXTS)
        self.tuning = ""
        """The hash of the weights that replace some of the tower's, if any do."""

    def tuned(self, weights: bytes) -> "Backbone":
        """This backbone with some of its image tower's weights replaced."""
        other = copy.copy(self)
        other.tuning = hashlib.sha256(weights).hexdigest()
        changes = safetensors.torch.load(weights)
        other.tower = load_tower(self.folder, self.runtime, self.identity, changes)
        return other

    def is_from(self, folder: Path, runtime: Runtime) -> bool:
        return folder == self.folder and _identity(folder, runtime) == self.identity

    @functools.cached_property
    def fingerprint(self) -> str:
        """Tells these weights from others, wherever they are copied to. It samples the file."""
        content = np.memmap(str(weights_in(self.folder)), mode="r")
        starts = np.linspace(0, len(content), 256, endpoint=False).astype(np.int64)
        return hashlib.sha256(b"".join(bytes(content[at : at + 4096]) for at in starts)).hexdigest()

    def copy_to(self, folder: Path) -> None:
        """The configuration, the tokenizer, and each tower once, in half precision.

        The image tower is converted, and the features of the texts met so far go along, so that a
        robot's first start needs neither open_clip nor the text tower.
        """
        from eventclip_ros.models.backbone.open_clip_model import map_open_clip

        folder.mkdir()
        for file in self.folder.iterdir():
            if file.suffix in (".json", ".txt", ".model"):
                shutil.copyfile(file, folder / file.name)
        clip = map_open_clip(self.folder)
        if self.tower.shape:
            vit = detached(trainable_vit(self.folder), torch.float16)
            save_vit(vit, self.logit_scale, folder / PREPARED)
            clip.visual = None
        weights = {
            name: (x.half() if x.dim() > 1 else x.clone()).contiguous()
            for name, x in clip.state_dict().items()
        }
        save_tensors(weights, folder / "open_clip_model.safetensors")
        save_texts(self._texts, folder / TEXTS)

    def encode_frames(self, frames: NDArray[np.uint8], tap: Tap | None = None) -> Features:
        """Frames [B, 1 or 3, size, size] to features [B]."""
        return self.tower.encode(torch.tensor(frames), tap).cpu()

    def encode_texts(self, texts: Sequence[str], roughly: Container[str] = ()) -> torch.Tensor:
        """Texts to features [N, D] of unit length, each computed once and kept on disk.

        Those of `roughly` may be nearly exact instead, and are kept apart from the exact ones.
        """

        def content(text: str) -> bytes:
            return (b"\xff" if text in roughly else b"") + text.encode()

        def encode(new: Sequence[str]) -> Iterator[Features]:
            from eventclip_ros.models.backbone.text_tower import encode_texts

            yield Features.of(encode_texts(self.folder, self.runtime, new, roughly))
            give_back_memory()

        if new := [text for text in texts if text not in self._texts]:
            features = cached_features(f"text {self.identity}", new, content, encode)
            if len(self._texts) > _REMEMBERED_TEXTS:
                self._texts = {text: self._texts[text] for text in texts if text in self._texts}
            self._texts |= zip(new, (own.embedding for own in features), strict=True)
        return torch.stack([self._texts[text] for text in texts])
