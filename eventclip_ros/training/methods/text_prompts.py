"""EventBind's text side: a written prompt, and learned context tokens before each label."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from eventclip_ros.models.backbone.open_clip_model import map_open_clip
from eventclip_ros.models.backbone.text_tower import without_padding
from eventclip_ros.models.backbone.tokenizer import tokenize
from eventclip_ros.spec.labels import as_words

_CONTEXT = 16


class TextPrompts(nn.Module):
    """Gives each label's direction [K, D]. The text tower itself stays frozen."""

    written: Tensor

    def __init__(self, folder: Path, labels: Sequence[str], written: Tensor) -> None:
        super().__init__()
        # The first place may hold a start token, so there is one placeholder to spare.
        tokens = tokenize(folder, ["x " * (_CONTEXT + 1) + as_words(label) for label in labels])
        clip = map_open_clip(folder).requires_grad_(False)
        clip.visual = None
        tower = getattr(clip, "text", clip)
        tokens = without_padding(clip, tokens)
        tower.token_embedding.register_forward_hook(self._add_context)
        self._frozen, self._tokens = (clip,), tokens  # A tuple keeps it out of checkpoints.
        self.context = nn.Parameter(torch.zeros(_CONTEXT, tower.token_embedding.weight.shape[1]))
        self.offsets = nn.Parameter(torch.zeros_like(written))
        self.register_buffer("written", written.clone())

    def forward(self) -> Tensor:
        clip = self._frozen[0].to(self.context.device)
        learned = normalize(clip.encode_text(self._tokens.to(self.context.device)).float(), dim=1)
        return normalize(self.written + learned, dim=1) + self.offsets

    def _add_context(self, _module: nn.Module, _tokens: object, embedded: Tensor) -> Tensor:
        return embedded + pad(self.context, (0, 0, 1, embedded.shape[1] - _CONTEXT - 1))
