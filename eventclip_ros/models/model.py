"""A model ready to run: a backbone, its text, and perhaps a trained head."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from eventclip_ros.decision.calibration import (
    Floats,
    familiarity,
    softmax,
    with_trained,
    zero_shot_confidences,
)
from eventclip_ros.frames.render import Planes
from eventclip_ros.models.backbone import Backbone
from eventclip_ros.models.cache import Features, cached_features, content_of
from eventclip_ros.models.developer import Developer
from eventclip_ros.models.encoder import Encoder, Parts
from eventclip_ros.models.heads import Head
from eventclip_ros.models.text import background_features, label_features
from eventclip_ros.spec.model import ModelSpec


class Model:
    """Never changed once it is made, so that a running node can swap one for another."""

    def __init__(
        self,
        spec: ModelSpec,
        backbone: Backbone,
        developer: Developer | None,
        head: Head | None = None,
        parts: Parts | None = None,
    ) -> None:
        self.spec, self.backbone, self.developer, self.head = spec, backbone, developer, head
        self.parts = parts or {}
        self.encoder = Encoder(spec, backbone, developer, self.parts)
        self.zero_shot = Head(label_features(backbone, spec), backbone.logit_scale, spec).eval()
        if developer:
            self.zero_shot.bias = spec.bias_weight * self._mean_logits(developer.reference_frames())
        self._background = background_features(backbone, spec)

    def remade(
        self, spec: ModelSpec, head: Head | None = None, parts: Parts | None = None
    ) -> "Model":
        """Another model on this backbone and reconstruction."""
        return Model(spec, self.backbone, self.developer, head, parts)

    @torch.no_grad()
    def _mean_logits(self, frames: Sequence[Planes]) -> Tensor:
        """Some labels match every vague frame. Fixed frames tell which, whatever the robot sees."""
        backbone = self.backbone
        features = cached_features(
            f"frames {backbone.identity}",
            frames,
            content_of,
            lambda new: (backbone.encode_frames(f[None]) for f in new),
        )
        return self.zero_shot(torch.tensor(np.stack(features))[:, None]).mean(0)

    def frames(self, windows: Sequence[Planes]) -> Planes:
        """What the backbone is shown for each window, [T, 1 or 3, size, size]."""
        return self.encoder.frames(windows)

    def features(self, windows: Sequence[Planes], *, cache: bool = False) -> Features:
        """Features [T, D] of windows. With `cache`, planes that were met before cost nothing."""
        return self.encoder.encode(windows, cache=cache)

    @torch.inference_mode()
    def evidence(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For samples [B, T, D]: logits and scaled cosines [B, K], and the background's [B]."""
        direction = self.backbone.logit_scale * self.zero_shot.direction(features)
        background = (direction @ self._background.T).logsumexp(-1)
        return self.zero_shot(features), direction @ self.zero_shot.text.T, background

    @torch.inference_mode()
    def confidences(self, features: Features) -> Floats:
        """The features [T, D] of one sample's windows to a confidence [K] for each label.

        What they lack of 1 is the chance that no label is right.
        """
        sample = torch.tensor(features)[None]
        logits, matches, background = self.evidence(sample)
        confidences = zero_shot_confidences(
            logits, matches.amax(-1), background, self.spec.calibration
        )
        if self.head and (trained := self.spec.head):
            familiar = familiarity(self.head.similarity(sample), trained.familiar)
            confidences = with_trained(
                confidences, softmax(self.head(sample) / trained.temperature), familiar
            )
        return confidences[0]

    def warm_up(self, windows: int = 2) -> None:
        """Pay for torch's lazy set-up before the first real window."""
        for _ in range(windows):
            self.confidences(self.features([self.encoder.blank()]))
