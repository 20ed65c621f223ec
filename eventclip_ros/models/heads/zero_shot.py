"""What the text alone says of features."""

from collections.abc import Sequence

from torch import Tensor

from eventclip_ros.decision.calibration import Floats, zero_shot_confidences
from eventclip_ros.frames.view import Planes, content_of
from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.feature_cache import cached_features
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.head import Head, direction_of
from eventclip_ros.models.heads.text import background_features, label_features
from eventclip_ros.spec.model import ModelSpec


class ZeroShot(Head):
    """The untrained head, with the background vocabulary that tells whether any label is right."""

    def __init__(
        self, backbone: Backbone, spec: ModelSpec, references: Sequence[Planes] = ()
    ) -> None:
        """Some labels match every vague frame. Fixed `references` tell which, whatever is seen."""
        super().__init__(label_features(backbone, spec), backbone.logit_scale, spec)
        self.eval().requires_grad_(False)
        self._calibration, self._background = spec.calibration, background_features(backbone, spec)
        if references:
            features = cached_features(
                f"frames {backbone.identity}",
                references,
                content_of,
                lambda new: (backbone.encode_frames(frame[None]) for frame in new),
            )
            self.bias = spec.bias_weight * self(Features.stack(features)[:, None]).mean(0)

    def evidence(self, features: Features) -> tuple[Tensor, Tensor, Tensor]:
        """For objects [B, T]: logits [B, K], the best scaled cosine and the background's [B]."""
        direction = self.logit_scale * direction_of(features.embedding)
        background = (direction @ self._background.T).logsumexp(-1)
        return self(features), (direction @ self.text.T).amax(-1), background

    def confidences(self, features: Features) -> Floats:
        """[B, K]. What they lack of 1 is the chance that no label is right."""
        return zero_shot_confidences(*self.evidence(features), self._calibration)
