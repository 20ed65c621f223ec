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
        self.linear = nn.Linear(size, labels) if spec and spec.method == "discriminant" else None
        for parameter in self.linear.parameters() if self.linear else ():
            nn.init.zeros_(parameter)
        self.adapter: TransformerAdapter | MlpAdapter | None = None
        if spec and spec.method in ("visual", "joint"):
            self.adapter = TransformerAdapter(size)
        elif spec and spec.method == "mlp":
            self.adapter = MlpAdapter(size, model.framing.max_windows)
        self.register_buffer("prototypes", torch.zeros(labels if spec else 0, size))
        self.register_buffer("bias", torch.zeros(labels))
        self._alpha = spec.alpha if spec else 1.0
        self._logit_scale = logit_scale
        self._pooling = model.pooling

    def forward(self, features: Tensor, *, pooled_logits: bool = False) -> Tensor:
        """Features [B, T, D] of T windows to logits [B, K]. Training always pools logits."""
        if self.adapter:
            features = self._alpha * features + (1 - self._alpha) * self.adapter(features)  # Eq. 2
        directions = normalize(features, dim=-1)
        logits = self._logit_scale * directions @ normalize(self.text, dim=-1).T - self.bias
        if self.linear:
            logits = logits + self.linear(directions)
        if self._pooling == "probabilities" and not pooled_logits:
            return logits.log_softmax(-1).logsumexp(1)
        return logits.mean(1)

    def similarity(self, features: Tensor) -> Tensor:
        """The cosine [B] of each sample [B, T, D] with the nearest trained class."""
        return (direction_of(features) @ self.prototypes.T).amax(-1)


def direction_of(features: Tensor) -> Tensor:
    """The mean direction [..., D] of windows' features [..., T, D]."""
    return normalize(normalize(features, dim=-1).mean(-2), dim=-1)
