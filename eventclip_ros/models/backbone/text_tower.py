"""Texts to features."""

import copy
from collections.abc import Container, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from eventclip_ros.models.backbone.conversion import as_last_token
from eventclip_ros.models.backbone.few_tokens import FewTokens
from eventclip_ros.models.backbone.open_clip_model import map_open_clip
from eventclip_ros.models.backbone.tokenizer import tokenize
from eventclip_ros.models.runtime.int8 import keeps_features, quantise
from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.models.runtime.threads import side_by_side
from eventclip_ros.support.subsampling import middles

_BATCH, _FEW_TOKENS_BATCH = 16, 32
# Of a group of texts, so many are studied, and so many more must keep their features.
_STUDIED, _CHECKED, _LEAST_GROUP, _LEAST_COSINE = 10, 4, 40, 0.997


@torch.no_grad()
def encode_texts(
    folder: Path, runtime: Runtime, texts: Sequence[str], roughly: Container[str] = ()
) -> Tensor:
    """Features [N, D] of unit length. Those of `roughly` may take a shortcut, if they are many."""
    with ThreadPoolExecutor(1) as meanwhile:
        tokenizing = meanwhile.submit(tokenize, folder, texts)
        clip = map_open_clip(folder)
        clip.visual = None
        in_8_bits = runtime.precision == "int8" and _to_8_bits(clip, runtime)
    tokens = without_padding(clip, tokenizing.result())
    clip.to(runtime.device)

    @torch.no_grad()
    def encode(job: tuple[Any, Tensor]) -> Tensor:
        tower, rows = job
        with nullcontext() if in_8_bits else runtime.autocast():
            return normalize(tower(tokens[rows].to(runtime.device)).float(), dim=-1).cpu()

    @torch.no_grad()
    def plan(rows: Tensor) -> list[tuple[Any, Tensor]]:
        chosen = torch.tensor(middles(rows.tolist(), _STUDIED + _CHECKED))
        checked, studied = chosen[:_CHECKED], tokens[chosen[_CHECKED:]]
        differ = (tokens[rows] != tokens[rows[0]]).any(0)
        embedded = clip.text.token_embedding(studied) + clip.text.positional_embedding
        quick = copy.deepcopy(
            clip.text, {id(x): x for x in (*clip.text.children(), *clip.text.parameters())}
        )
        quick.transformer = FewTokens(clip.text.transformer, embedded, differ)
        if (encode((quick, checked)) * encode((clip.text, checked))).sum(1).mean() > _LEAST_COSINE:
            return [(quick, part) for part in rows.split(_FEW_TOKENS_BATCH)]
        return [(clip.text, part) for part in rows.split(_BATCH)]

    groups, others = _alike(tokens, [in_8_bits and text in roughly for text in texts])
    jobs = [
        job for own in side_by_side("Studying the prompts", plan, groups, runtime) for job in own
    ]
    jobs += [(clip.encode_text, part) for part in others.split(_BATCH) if len(part)]
    features = side_by_side(f"Encoding {len(texts):,} new prompts", encode, jobs, runtime)
    return torch.cat(features)[torch.cat([rows for _, rows in jobs]).argsort()]


def _alike(tokens: Tensor, may_group: list[bool]) -> tuple[list[Tensor], Tensor]:
    """The rows of large groups that begin alike and have as much padding, and all other rows."""
    padding = (tokens == tokens[:, -1:]).sum(1, keepdim=True)
    kinds = torch.cat([tokens[:, :2], padding], 1).unique(dim=0, return_inverse=True)[1] + 1
    kinds *= torch.tensor(may_group)
    kinds *= kinds.bincount()[kinds] >= _LEAST_GROUP
    groups = [torch.where(kinds == kind)[0] for kind in kinds.unique() if kind]
    return groups, torch.where(kinds == 0)[0]


def _to_8_bits(clip: Any, runtime: Runtime) -> bool:
    """Only a tower that needs all its padding, and so is slow."""
    tower: Any = getattr(clip, "text", None)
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
