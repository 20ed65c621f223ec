"""Scorers: from features [objects, views] to confidences [objects, K].

What an object's confidences lack of 1 is the chance that no label is right.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.functional import normalize

from eventclip_ros.decision.calibration import Floats, familiarity, sharpened, softmax, with_trained
from eventclip_ros.decision.fusion import fuse
from eventclip_ros.frames.view import Planes, content_of
from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.encoders.frames import Encoder, FrameEncoder, Parts
from eventclip_ros.models.encoders.reconstruction import Reconstruction
from eventclip_ros.models.feature_cache import cached_features
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.adapters import MlpAdapter, TransformerAdapter
from eventclip_ros.models.heads.familiarity import FAMILIARITY_FILE, Familiarity, Space
from eventclip_ros.models.heads.head import AdapterHead, Head, LinearHead
from eventclip_ros.models.heads.zero_shot import FixedBackground, ZeroShot
from eventclip_ros.models.runtime.threads import side_by_side
from eventclip_ros.spec.heads import AdapterSpec
from eventclip_ros.spec.model import ModelSpec
from eventclip_ros.spec.presets import for_rgb


class Scorer(Protocol):
    """What a model asks of any scorer."""

    encoder_class: type[Encoder]
    """Makes the features that it takes."""

    def confidences(self, events: Features | None, rgb: Features | None) -> Floats:
        """At least one of the two is there."""


def embeddings_of(backbone: Backbone, frames: Sequence[Planes]) -> Tensor:
    """Of references, which are kept in the cache."""

    def encode(new: Sequence[Planes]) -> Iterator[Features]:
        batches = [np.stack(new[start : start + 4]) for start in range(0, len(new), 4)]
        yield from side_by_side(
            "Encoding the references", backbone.encode_frames, batches, backbone.runtime
        )

    identity = f"references {backbone.identity}{backbone.tuning}"
    return Features.stack(cached_features(identity, frames, content_of, encode)).embedding


class TextScorer:
    """By the labels' text alone. Photographs have prompts and a calibration of their own."""

    encoder_class: type[Encoder] = FrameEncoder

    def __init__(
        self, backbone: Backbone, spec: ModelSpec, reconstruction: Reconstruction | None
    ) -> None:
        self.backbone, self.spec, self.reconstruction = backbone, spec, reconstruction
        groups, fixed = [], spec.calibration.fixed_background
        if reconstruction:
            groups = [
                reconstruction.scene_frames,
                *([reconstruction.shape_frames] if fixed else []),
            ]
        references = [embeddings_of(backbone, frames) for frames in groups]
        self.events = (FixedBackground if fixed else ZeroShot)(backbone, spec, references)
        self._muted = [k for k, label in enumerate(spec.labels) if label in spec.by_look_only]
        self._sharpness = spec.calibration.sharpness if spec.catch_all is None else 1.0

    @functools.cached_property
    def rgb(self) -> ZeroShot:
        return ZeroShot(self.backbone, for_rgb(self.spec))

    def fused(self, events: Features | None, rgb: Features | None) -> Floats:
        """Before sharpening, which would give the events too much say."""
        return fuse(
            self.events.confidences(events, self._muted) if events else None,
            self.rgb.confidences(rgb, self._muted) if rgb else None,
        )

    def confidences(self, events: Features | None, rgb: Features | None) -> Floats:
        return sharpened(self.fused(events, rgb), self._sharpness)


class HeadScorer:
    """A trained head decides on what looks like its classes, and the text on all else."""

    encoder_class: type[Encoder] = FrameEncoder

    def __init__(self, by_text: TextScorer, spec: Any, head: Head, parts: Parts) -> None:
        """`spec` is of the kind that the method registers."""
        self.by_text, self.spec, self.head = by_text, spec, head
        stored = parts.get(FAMILIARITY_FILE)
        self._familiarity = Familiarity.from_bytes(stored) if stored else None

    @staticmethod
    def untrained_head(text: Tensor, logit_scale: float, model: ModelSpec, spec: Any) -> Head:
        return Head(text, logit_scale, model)

    def logits(self, events: Features) -> Tensor:
        return self.head(events)

    def confidences(self, events: Features | None, rgb: Features | None) -> Floats:
        if events is None:
            return self.by_text.confidences(None, rgb)
        shares = softmax(self.logits(events) / self.spec.temperature)
        by_events, familiar = self.combined(events, shares, self.by_text.confidences(events, None))
        if rgb is None:
            return by_events
        # RGB knows names alone, and those of a head may mean nothing.
        return fuse(by_events, self.by_text.fused(None, rgb) * (1 - familiar[:, np.newaxis]))

    def combined(
        self, events: Features, shares: Floats, by_text: Floats, otherwise_familiar: ArrayLike = 0.0
    ) -> tuple[Floats, Floats]:
        """The confidences from the head's shares and the text's, and each object's familiarity."""
        if not self._familiarity:
            return self._by_one_threshold(events, shares, by_text, otherwise_familiar)
        chances = self._familiarity.chances(events.embedding)
        familiar = np.maximum((chances * shares).sum(-1), otherwise_familiar)
        if self.by_text.spec.by_look_only:  # The head would hand them what the text gave another.
            # A faint likeness takes little from a label that the text is sure of.
            sides = np.stack([familiar, 1 - familiar], -1)
            sharp = sharpened(sides, self.by_text.spec.calibration.sharpness)[:, 0]
            familiar = familiar - (familiar - sharp).clip(0) * by_text.sum(-1)
            trained = np.pad(
                familiar[:, None] * shares, ((0, 0), (0, by_text.shape[1] - shares.shape[1]))
            )
            return trained + (1 - familiar[:, None]) * by_text, familiar
        return with_trained(by_text, shares, familiar), familiar

    def _by_one_threshold(
        self, events: Features, shares: Floats, by_text: Floats, otherwise_familiar: ArrayLike
    ) -> tuple[Floats, Floats]:
        """For folders of formats 1 and 2, whose one threshold was fitted without negatives.

        Their labels keep their order, but all lose what a trained one would claim wrongly.
        """
        loosely = familiarity(self.head.similarity(events), self.spec.familiar)
        loosely = np.maximum(loosely, otherwise_familiar)
        confidences, count = with_trained(by_text, shares, loosely), shares.shape[1]
        if not self._from_prototypes:
            return confidences, loosely
        chances = (self._from_prototypes.chances(events.embedding) * shares).sum(-1)
        familiar = np.minimum(np.maximum(chances, otherwise_familiar), loosely)
        kept = with_trained(by_text, shares, familiar)[:, :count].sum(-1) / confidences[
            :, :count
        ].sum(-1).clip(1e-300)
        claims = confidences.argmax(-1) < count
        return confidences * np.where(claims, kept.clip(1e-12, 1), 1)[:, None], familiar

    @functools.cached_property
    def _from_prototypes(self) -> Familiarity | None:
        """As near to the fit against negatives as the classes' means and the references allow."""
        if not (reconstruction := self.by_text.reconstruction):
            return None
        frames = [*reconstruction.scene_frames, *reconstruction.shape_frames]
        references = normalize(embeddings_of(self.by_text.backbone, frames), dim=-1)
        centres = (space := Space.of(references)).place(self.head.prototypes)
        others = (space.place(references) @ centres.T).amax(0)
        # A low threshold means classes that vary much, of which no more can be asked.
        tightness = float(np.clip((self.spec.familiar - 0.75) / 0.15, 0, 1))
        return Familiarity.between(space, centres, others, others.lerp(torch.ones(()), tightness))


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
