"""OWL-ViT on this package's tower: a box, and a logit for any text, from each token."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from eventclip_ros.models.backbone.converted import TEXTS, detached, read_texts, save_texts
from eventclip_ros.models.backbone.tower import ready_tower
from eventclip_ros.models.detection.owl_files import FILES, WEIGHTS, as_vit
from eventclip_ros.models.feature_cache import cached_features
from eventclip_ros.models.features import Features
from eventclip_ros.models.runtime.cuda_graph import on_device
from eventclip_ros.models.runtime.runtime import Runtime, give_back_memory
from eventclip_ros.support.cache import code_hash
from eventclip_ros.support.progress import tracked

MOST_GRID = 18
_TEXT_BATCH = 64


class Tokens(NamedTuple):
    """What each of a picture's N tokens proposes."""

    corners: Tensor
    """[N, 4]: left, top, right and bottom, as shares of the picture's sides."""
    directions: Tensor
    shifts: Tensor
    scales: Tensor

    def logits(self, queries: Tensor) -> Tensor:
        """[N, K], for the features [K, D] of texts."""
        return (self.directions @ queries.T + self.shifts) * self.scales


class Owl:
    """Holds the image tower alone. The text tower is loaded only for texts that are new."""

    def __init__(self, folder: Path, runtime: Runtime, most_grid: int = MOST_GRID) -> None:
        self.folder, self.runtime = folder, runtime
        stat = (folder / WEIGHTS).stat()
        self._file_facts = stat.st_size, stat.st_mtime_ns
        code = torch.__version__, code_hash("models/backbone", "models/runtime")
        facts = self._file_facts, str(runtime), most_grid, code
        self.identity = hashlib.sha256(repr(facts).encode()).hexdigest()
        weights = safetensors.torch.load_file(folder / WEIGHTS)
        vit, self._whole_grid = as_vit(folder, weights, most_grid)
        vit = detached(vit, runtime.tower_dtype)
        self._heads = {
            n: x.to(runtime.device, copy=True) for n, x in weights.items() if "owlvit" not in n
        }
        del weights
        self._vit = ready_tower(vit, runtime, self.identity).vit
        self._encode = on_device(self._tokens_of, runtime.device)
        self.texts = read_texts(folder / TEXTS)

    @torch.inference_mode()
    def tokens(self, picture: Tensor, columns: int, rows: int) -> Tokens:
        """A picture [1 or 3, H, W] of levels from 0 to 255 is stretched to that grid."""
        vit, patch, device = self._vit, self._vit.shape.patch, self.runtime.device
        size = rows * patch, columns * patch
        frames = functional.interpolate(picture[None].float(), size, mode="bicubic", antialias=True)
        x = self._encode(frames.clamp(0, 255)).to(device)
        weight, bias = self._heads["layer_norm.weight"], self._heads["layer_norm.bias"]
        x = functional.layer_norm(x[1:] * x[:1], weight.shape, weight, bias, vit.shape.eps)
        hidden = functional.gelu(self._linear("box_head.dense0", x))
        boxes = self._linear(
            "box_head.dense2", functional.gelu(self._linear("box_head.dense1", hidden))
        )
        # Each box starts from its token's place and size, as shares of the whole grid.
        places = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1) + 1
        usual = functional.pad(places, (0, 2), value=1) / self._whole_grid
        boxes = (boxes.cpu() + torch.logit(usual, 1e-4)).sigmoid() * self._whole_grid
        middles, sizes = (half / torch.tensor([columns, rows]) for half in boxes.chunk(2, 1))
        return Tokens(
            torch.cat([middles - sizes / 2, middles + sizes / 2], 1).clamp(0, 1),
            functional.normalize(self._linear("class_head.dense0", x), dim=1).cpu(),
            self._linear("class_head.logit_shift", x).cpu(),
            functional.elu(self._linear("class_head.logit_scale", x)).cpu() + 1,
        )

    def encode_texts(self, texts: Sequence[str]) -> Tensor:
        """Texts to features [N, D] of unit length, each computed once and kept on disk."""
        if new := [text for text in texts if text not in self.texts]:
            identity = f"owl texts {self._file_facts}"
            features = cached_features(identity, new, str.encode, self._encode_texts)
            self.texts |= zip(new, (own.embedding for own in features), strict=True)
            give_back_memory()
        return torch.stack([self.texts[text] for text in texts])

    def copy_to(self, folder: Path) -> None:
        """With the features of the texts met so far."""
        folder.mkdir()
        for name in FILES:
            shutil.copyfile(self.folder / name, folder / name)
        save_texts(self.texts, folder / TEXTS)

    def _tokens_of(self, frames: Tensor) -> Tensor:
        x = self._vit.stem.part(frames)
        for layer in self._vit.layers:
            x = layer(x)
        return self._vit.pool.norm(x[0]).float()

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self._heads[f"{name}.weight"], self._heads[f"{name}.bias"])

    @torch.inference_mode()
    def _encode_texts(self, texts: Sequence[str]) -> Iterator[Features]:
        from transformers import CLIPTokenizer, OwlViTConfig, OwlViTTextModel

        tokenizer = CLIPTokenizer.from_pretrained(self.folder)
        config = OwlViTConfig.from_pretrained(self.folder).text_config
        weights, tower = safetensors.torch.load_file(self.folder / WEIGHTS), OwlViTTextModel(config)
        tower.load_state_dict(
            {name: weights[f"owlvit.{name}"] for name in tower.state_dict()}, assign=True
        )
        for start in tracked("Encoding the detector's prompts", range(0, len(texts), _TEXT_BATCH)):
            batch = tokenizer(
                list(texts[start : start + _TEXT_BATCH]),
                padding=True,
                truncation=True,
                max_length=config.max_position_embeddings,
                return_tensors="pt",
            )
            features = (
                tower.eval()(**batch).pooler_output @ weights["owlvit.text_projection.weight"].T
            )
            yield Features.of(functional.normalize(features, dim=1))
