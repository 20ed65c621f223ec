"""Heads: from the features of a sample's windows to class logits."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from eventclip_ros.models.backbone import Backbone
from eventclip_ros.spec.labels import as_words
from eventclip_ros.spec.model import Pooling


def label_features(backbone: Backbone, labels: Sequence[str], prompts: Sequence[str]) -> Tensor:
    """Each label's mean direction over the prompts, [K, D]."""
    texts = [prompt.replace("{}", as_words(label)) for label in labels for prompt in prompts]
    features = torch.from_numpy(backbone.encode_texts(texts))
    return normalize(features.view(len(labels), len(prompts), -1).mean(1), dim=-1)


class Head(nn.Module):
    """Zero-shot classification by cosine similarity (EventCLIP, equation 1)."""

    text: Tensor

    def __init__(self, text: Tensor, logit_scale: float, pooling: Pooling) -> None:
        super().__init__()
        self.register_buffer("text", text)
        self._logit_scale = logit_scale
        self._pooling = pooling

    def forward(self, features: Tensor) -> Tensor:
        """Features [B, T, D] of T windows to logits [B, K]."""
        logits = self._logit_scale * normalize(features, dim=-1) @ self.text.T
        if self._pooling == "probabilities":
            return logits.log_softmax(-1).logsumexp(1)
        return logits.mean(1)
