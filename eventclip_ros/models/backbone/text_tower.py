"""Texts to features."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import normalize

from eventclip_ros.models.backbone.conversion import as_last_token
from eventclip_ros.models.backbone.open_clip_model import map_open_clip
from eventclip_ros.models.backbone.tokenizer import tokenize
from eventclip_ros.models.runtime.int8 import keeps_features, quantise
from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.models.runtime.threads import side_by_side

_BATCH = 16


def encode_texts(folder: Path, runtime: Runtime, texts: Sequence[str]) -> list[torch.Tensor]:
    """Batches of features of unit length."""
    with ThreadPoolExecutor(1) as meanwhile:
        tokenizing = meanwhile.submit(tokenize, folder, texts)
        clip = map_open_clip(folder)
        clip.visual = None
        in_8_bits = runtime.precision == "int8" and _to_8_bits(clip, runtime)
    tokens = without_padding(clip, tokenizing.result())
    clip.to(runtime.device)

    @torch.no_grad()
    def encode(batch: torch.Tensor) -> torch.Tensor:
        with nullcontext() if in_8_bits else runtime.autocast():
            return normalize(clip.encode_text(batch.to(runtime.device)).float(), dim=-1).cpu()

    batches = tokens.split(_BATCH)
    return side_by_side(f"Encoding {len(texts):,} new prompts", encode, batches, runtime)


def _to_8_bits(clip: Any, runtime: Runtime) -> bool:
    """Only a tower that needs all its padding, and so is slow."""
    tower = getattr(clip, "text", None)
    if (
        getattr(tower, "pool_type", "") != "last"
        or tower.attn_mask is not None
        or getattr(tower, "use_pad_mask", False)
    ):
        return False
    probe = tower.positional_embedding.detach()[None, :8]
    if not ((layers := as_last_token(tower.transformer)) and keeps_features(layers, probe)):
        return False
    quantise(layers, runtime.dtype)
    tower.transformer = layers
    return True


def without_padding(clip: Any, tokens: torch.Tensor) -> torch.Tensor:
    """Where the text tower reads causally, it is cut to the longest text, and so are the tokens."""
    tower = getattr(clip, "text", clip)
    pooling = getattr(tower, "pool_type", None) or getattr(tower, "text_pool_type", None)
    if (
        getattr(tower, "attn_mask", None) is None
        or pooling != "argmax"
        or getattr(tower, "cls_emb", None) is not None
    ):
        return tokens
    length = int(tokens.argmax(1).max()) + 1
    tower.positional_embedding.data = tower.positional_embedding.data[:length]
    tower.attn_mask = tower.attn_mask[:length, :length]
    return tokens[:, :length]
