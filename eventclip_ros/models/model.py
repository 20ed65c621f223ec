"""A model ready to run: an encoder, and a scorer of its features."""

import functools
from collections.abc import Sequence

import numpy as np
import torch

from eventclip_ros.decision.calibration import Floats
from eventclip_ros.frames.view import Planes, View
from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.encoders.frames import Parts
from eventclip_ros.models.encoders.reconstruction import Reconstruction
from eventclip_ros.models.encoders.rgb import RgbEncoder
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.head import Head
from eventclip_ros.models.heads.scorers import HeadScorer, Scorer, TextScorer
from eventclip_ros.models.runtime.threads import fewest_threads
from eventclip_ros.spec.heads import HeadSpec
from eventclip_ros.spec.methods import METHODS, imported
from eventclip_ros.spec.model import ModelSpec

_WINDOW_S = 0.1


def scorer_class(head: HeadSpec) -> type[HeadScorer]:
    return imported(METHODS[head.method].scorer)


class Model:
    """Never changed once it is made, so that a running node can swap one for another."""

    def __init__(
        self,
        spec: ModelSpec,
        backbone: Backbone,
        reconstruction: Reconstruction | None,
        head: Head | None = None,
        parts: Parts | None = None,
    ) -> None:
        self.spec, self.backbone, self.reconstruction = spec, backbone, reconstruction
        self.head, self.parts = head, parts or {}
        self.by_text = TextScorer(backbone, spec, reconstruction)
        self.scorer: Scorer = self.by_text
        if head and spec.head:
            self.scorer = scorer_class(spec.head)(self.by_text, spec.head, head, self.parts)
        self.encoder = self.scorer.encoder_class(spec, backbone, reconstruction, self.parts)
        self.rgb = RgbEncoder(spec, backbone, self.parts)

    def remade(
        self, spec: ModelSpec, head: Head | None = None, parts: Parts | None = None
    ) -> "Model":
        """Another model on this backbone and reconstruction."""
        return Model(spec, self.backbone, self.reconstruction, head, parts)

    def frames(self, views: Sequence[View]) -> Planes:
        """What the backbone is shown for each view, [T, 1 or 3, size, size]."""
        return self.encoder.frames(views)

    def features(self, views: Sequence[View], *, cache: bool = False) -> Features:
        """[T]. With `cache`, views that were met before cost nothing."""
        return self.encoder.encode(views, cache=cache)

    @torch.inference_mode()
    def confidences(self, events: Features | None, rgb: Features | None = None) -> Floats:
        """The features [T] of one object's views, of its pictures, or both, to confidences [K].

        `scorer` takes several objects at once.
        """
        if events is None and rgb is None:
            return np.zeros(len(self.spec.labels))
        return self.scorer.confidences(events and events[None], rgb and rgb[None])[0]

    @functools.cached_property
    def stream_threads(self) -> int:
        """The fewest with which a result is there when the next window comes."""
        if self.spec.framing.clip or self.backbone.runtime.device.type != "cpu":
            return torch.get_num_threads()
        return fewest_threads(lambda: self.warm_up(1, rgb=self.spec.fuses), _WINDOW_S)

    def warm_up(self, windows: int = 2, *, rgb: bool = False) -> None:
        """Pay for torch's lazy set-up before the first real window."""
        size = self.backbone.size
        for _ in range(windows):
            seen = self.rgb.features([np.zeros((3, size, size), np.uint8)]) if rgb else None
            self.confidences(self.features([self.encoder.blank()]), seen)
