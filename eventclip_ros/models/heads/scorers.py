"""Scorers: from features [objects, views] to confidences [objects, K].

What an object's confidences lack of 1 is the chance that no label is right.
"""

import functools
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from torch import Tensor

from eventclip_ros.decision.calibration import Floats, familiarity, softmax, with_trained
from eventclip_ros.decision.fusion import fuse
from eventclip_ros.frames.view import Planes
from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.encoders.frames import Encoder, FrameEncoder, Parts
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.adapters import MlpAdapter, TransformerAdapter
from eventclip_ros.models.heads.head import AdapterHead, Head, LinearHead
from eventclip_ros.models.heads.zero_shot import ZeroShot
from eventclip_ros.spec.heads import AdapterSpec
from eventclip_ros.spec.model import ModelSpec
from eventclip_ros.spec.presets import for_rgb


class Scorer(Protocol):
    """What a model asks of any scorer."""

    encoder_class: type[Encoder]
    """Makes the features that it takes."""

    def confidences(self, events: Features | None, rgb: Features | None) -> Floats:
        """At least one of the two is there."""


class TextScorer:
    """By the labels' text alone. Photographs have prompts and a calibration of their own."""

    encoder_class: type[Encoder] = FrameEncoder

    def __init__(self, backbone: Backbone, spec: ModelSpec, references: Sequence[Planes]) -> None:
        self._backbone, self._spec = backbone, spec
        self.events = ZeroShot(backbone, spec, references)

    @functools.cached_property
    def rgb(self) -> ZeroShot:
        return ZeroShot(self._backbone, for_rgb(self._spec))

    def confidences(self, events: Features | None, rgb: Features | None) -> Floats:
        return fuse(
            self.events.confidences(events) if events else None,
            self.rgb.confidences(rgb) if rgb else None,
        )


class HeadScorer:
    """A trained head decides on what resembles its classes, and the text on all else."""

    encoder_class: type[Encoder] = FrameEncoder

    def __init__(self, by_text: TextScorer, spec: Any, head: Head, parts: Parts) -> None:
        """`spec` is of the kind that the method registers."""
        self.by_text, self.spec, self.head = by_text, spec, head

    @staticmethod
    def untrained_head(text: Tensor, logit_scale: float, model: ModelSpec, spec: Any) -> Head:
        return Head(text, logit_scale, model)

    def logits(self, events: Features) -> Tensor:
        return self.head(events)

    def confidences(self, events: Features | None, rgb: Features | None) -> Floats:
        if events is None:
            return self.by_text.confidences(None, rgb)
        familiar = familiarity(self.head.similarity(events), self.spec.familiar)
        shares = softmax(self.logits(events) / self.spec.temperature)
        by_events = with_trained(self.by_text.events.confidences(events), shares, familiar)
        # RGB knows names alone, and those of a head may mean nothing.
        return fuse(
            by_events,
            self.by_text.rgb.confidences(rgb) * (1 - familiar[:, np.newaxis]) if rgb else None,
        )


class AdapterScorer(HeadScorer):
    """For the heads on frozen features."""

    @staticmethod
    def untrained_head(
        text: Tensor, logit_scale: float, model: ModelSpec, spec: AdapterSpec
    ) -> Head:
        given, width = (text, logit_scale, model), text.shape[1]
        match spec.adapter:
            case "text":
                return Head(*given)
            case "visual" | "joint":
                return AdapterHead(*given, TransformerAdapter(width), spec.alpha)
            case "mlp":
                return AdapterHead(*given, MlpAdapter(width, model.framing.max_windows), spec.alpha)
            case "blend" | "discriminant":
                return LinearHead(*given, spec.tapped)
