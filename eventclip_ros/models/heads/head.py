"""Heads: from the features [B, T] of each object's views to logits [B, K].

The attributes' names are those of the stored tensors.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from eventclip_ros.models.features import Features
from eventclip_ros.spec.model import ModelSpec


class Head(nn.Module):
    """Cosine similarity with a direction for each label (EventCLIP, equation 1).

    As it is made, every head is the zero-shot classifier.
    """

    bias: Tensor
    """What each label's logit loses for matching any frame at all."""
    prototypes: Tensor
    """Each trained class's mean direction, by which an object is found familiar."""

    def __init__(self, text: Tensor, logit_scale: float, model: ModelSpec) -> None:
        super().__init__()
        self.text = nn.Parameter(text.clone())
        self.register_buffer("prototypes", torch.zeros_like(text))
        self.register_buffer("bias", torch.zeros(len(text)))
        self.logit_scale, self._pooling = logit_scale, model.pooling

    def forward(self, features: Features) -> Tensor:
        return self.pool(self.view_logits(features))

    def view_logits(self, features: Features) -> Tensor:
        """[B, T, K]. Training always takes their mean."""
        cosines = normalize(features.embedding, dim=-1) @ normalize(self.text, dim=-1).T
        return self.logit_scale * cosines - self.bias

    def pool(self, logits: Tensor) -> Tensor:
        if self._pooling == "probabilities":
            return logits.log_softmax(-1).logsumexp(1)
        return logits.mean(1)

    def similarity(self, features: Features) -> Tensor:
        """Each object's cosine [B] with the nearest trained class."""
        return (direction_of(features.embedding) @ self.prototypes.T).amax(-1)


class LinearHead(Head):
    """Adds a linear term on the directions of the embedding and of the tap."""

    def __init__(self, text: Tensor, logit_scale: float, model: ModelSpec, tapped: int) -> None:
        super().__init__(text, logit_scale, model)
        self.linear = nn.Linear(text.shape[1] + tapped, len(text))
        for parameter in self.linear.parameters():
            nn.init.zeros_(parameter)

    def view_logits(self, features: Features) -> Tensor:
        return super().view_logits(features) + self.linear(self.linear_inputs(features))

    @staticmethod
    def linear_inputs(features: Features) -> Tensor:
        return torch.cat([normalize(x, dim=-1) for x in (features.embedding, features.tap)], -1)


class AdapterHead(Head):
    """Refines the embeddings first, and keeps a share `alpha` of them (EventCLIP, equation 2)."""

    def __init__(
        self, text: Tensor, logit_scale: float, model: ModelSpec, adapter: nn.Module, alpha: float
    ) -> None:
        super().__init__(text, logit_scale, model)
        self.adapter, self._alpha = adapter, alpha

    def view_logits(self, features: Features) -> Tensor:
        own = features.embedding
        return super().view_logits(
            Features.of(self._alpha * own + (1 - self._alpha) * self.adapter(own))
        )


def direction_of(embeddings: Tensor) -> Tensor:
    """The mean direction [..., D] of views' embeddings [..., T, D]."""
    return normalize(normalize(embeddings, dim=-1).mean(-2), dim=-1)
