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
from eventclip_ros.models.cache import Features, cached_features
from eventclip_ros.models.developer import Developer
from eventclip_ros.models.heads import Head, direction_of
from eventclip_ros.models.text import background_features, label_features
from eventclip_ros.spec.framing import BINS
from eventclip_ros.spec.model import ModelSpec


class Model:
    """Never changed once it is made, so that a running node can swap one for another."""

    def __init__(
        self,
        spec: ModelSpec,
        backbone: Backbone,
        developer: Developer | None,
        head: Head | None = None,
    ) -> None:
        self.spec, self.backbone, self.developer, self.head = spec, backbone, developer, head
        self.zero_shot = Head(label_features(backbone, spec), backbone.logit_scale, spec).eval()
        if developer:
            self.zero_shot.bias = spec.bias_weight * self._mean_logits(developer.reference_frames())
        self._background = background_features(backbone, spec)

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

    @property
    def encoder_identity(self) -> str:
        """Differs whenever the features of the same planes could."""
        return f"frames {self.backbone.identity}" + (
            self.developer.identity if self.developer else ""
        )

    def frames(self, windows: Sequence[Planes]) -> Planes:
        """What the backbone is shown for each window, [T, 1 or 3, size, size]."""
        return np.stack([self.developer.develop(w) for w in windows] if self.developer else windows)

    def features(self, windows: Sequence[Planes], *, cache: bool = False) -> Features:
        """Features [T, D] of windows. With `cache`, planes that were met before cost nothing."""
        if not cache:
            return self.backbone.encode_frames(self.frames(windows))
        return np.stack(
            cached_features(
                self.encoder_identity, windows, content_of, lambda new: [self.features(new)]
            )
        )

    @torch.inference_mode()
    def evidence(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For samples [B, T, D]: logits and scaled cosines [B, K], and the background's [B]."""
        direction = self.backbone.logit_scale * direction_of(features)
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
        size = self.spec.framing.size
        for _ in range(windows):
            self.confidences(
                self.features([np.zeros((BINS if self.developer else 1, size, size), np.uint8)])
            )


def content_of(planes: Planes) -> bytes:
    return repr(planes.shape).encode() + planes.tobytes()
