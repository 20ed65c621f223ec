"""An ensemble: a head's logits, mixed with those of a partner that classifies histograms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor

from eventclip_ros.frames.view import Planes, View
from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.encoders.frames import FrameEncoder, Parts
from eventclip_ros.models.encoders.partner import load_partner
from eventclip_ros.models.encoders.reconstruction import Reconstruction
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.scorers import AdapterScorer
from eventclip_ros.spec.heads import EnsembleSpec
from eventclip_ros.spec.model import ModelSpec


class EnsembleEncoder(FrameEncoder):
    """The partner's logits are cheap, and never cached."""

    def __init__(
        self,
        spec: ModelSpec,
        backbone: Backbone,
        reconstruction: Reconstruction | None,
        parts: Parts,
    ) -> None:
        super().__init__(spec, backbone, reconstruction, parts)
        assert isinstance(spec.head, EnsembleSpec)
        self._partner = load_partner(spec.head, parts, backbone.runtime)

    def encode(
        self, views: Sequence[View], *, frames: Planes | None = None, cache: bool = False
    ) -> Features:
        return replace(
            super().encode(views, frames=frames, cache=cache), partner=self._partner(views)
        )

    def blank(self) -> View:
        return replace(super().blank(), histogram=np.zeros((2, 16, 16), np.uint8))


class EnsembleScorer(AdapterScorer):
    encoder_class = EnsembleEncoder

    def logits(self, events: Features) -> Tensor:
        own = self.head.view_logits(events)
        return self.head.pool(own.lerp(events.partner, self.spec.partner_weight))
