"""The head: from the features of a sample's windows to class logits."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from eventclip_ros.models.adapters import MlpAdapter, TransformerAdapter
from eventclip_ros.spec.model import HeadSpec, ModelSpec


class Head(nn.Module):
    """Cosine similarity with a direction for each label (EventCLIP, equation 1).

    As it is made, it is the zero-shot classifier. Each method then trains its own part: the
    directions, an adapter before them, or a linear term beside them.
    """

    bias: Tensor
    """What each label's logit loses for matching any frame at all."""
    prototypes: Tensor
    """Each trained class's mean direction, by which a sample is found familiar."""

    def __init__(
        self, text: Tensor, logit_scale: float, model: ModelSpec, spec: HeadSpec | None = None
    ) -> None:
        super().__init__()
        labels, size = text.shape
        self.text = nn.Parameter(text.clone())
        kind, self._tapped = (spec.kind, spec.tapped) if spec else ("", 0)
        closed_form = kind in ("discriminant", "blend") or self._tapped
        self.linear = nn.Linear(size + self._tapped, labels) if closed_form else None
        for parameter in self.linear.parameters() if self.linear else ():
            nn.init.zeros_(parameter)
        self.adapter: TransformerAdapter | MlpAdapter | None = None
        if kind in ("visual", "joint"):
            self.adapter = TransformerAdapter(size)
        elif kind == "mlp":
            self.adapter = MlpAdapter(size, model.framing.max_windows)
        self._partner_weight = spec.partner_weight if spec else 0.0
        self.register_buffer("prototypes", torch.zeros(labels if spec else 0, size))
        self.register_buffer("bias", torch.zeros(labels))
        self._alpha = spec.alpha if spec else 1.0
        self._logit_scale = logit_scale
        self._pooling = model.pooling

    def forward(self, features: Tensor, *, pooled_logits: bool = False) -> Tensor:
        """Features [B, T, D] of T windows to logits [B, K]. Training always pools logits."""
        own = self.embeddings(features)
        if self.adapter:
            own = self._alpha * own + (1 - self._alpha) * self.adapter(own)  # Equation 2
        cosines = normalize(own, dim=-1) @ normalize(self.text, dim=-1).T
        logits = self._logit_scale * cosines - self.bias
        if self.linear:
            logits = logits + self.linear(self.linear_inputs(features))
        if self._partner_weight:
            logits = logits.lerp(features[..., -len(self.text) :], self._partner_weight)
        if self._pooling == "probabilities" and not pooled_logits:
            return logits.log_softmax(-1).logsumexp(1)
        return logits.mean(1)

    def embeddings(self, features: Tensor) -> Tensor:
        """The part of features that lies in the text's space."""
        return features[..., : self.text.shape[1]]

    def linear_inputs(self, features: Tensor) -> Tensor:
        """The direction of the embedding, then that of the tap."""
        size = self.text.shape[1]
        parts = features[..., :size], features[..., size : size + self._tapped]
        return torch.cat([normalize(part, dim=-1) for part in parts], -1)

    def direction(self, features: Tensor) -> Tensor:
        """Of each sample [..., T, D]."""
        return direction_of(self.embeddings(features))

    def similarity(self, features: Tensor) -> Tensor:
        """The cosine [B] of each sample [B, T, D] with the nearest trained class."""
        return (self.direction(features) @ self.prototypes.T).amax(-1)


def direction_of(features: Tensor) -> Tensor:
    """The mean direction [..., D] of windows' features [..., T, D]."""
    return normalize(normalize(features, dim=-1).mean(-2), dim=-1)
