"""A model ready to run: a backbone, its text, and perhaps a trained head."""

import functools
from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch

from eventclip_ros.decision.calibration import Floats, familiarity, softmax, with_trained
from eventclip_ros.decision.fusion import fuse
from eventclip_ros.frames.render import Planes
from eventclip_ros.models.backbone import Backbone
from eventclip_ros.models.cache import Features
from eventclip_ros.models.clip_encoder import ClipEncoder
from eventclip_ros.models.developer import Developer
from eventclip_ros.models.encoder import Encoder, Parts
from eventclip_ros.models.heads import Head
from eventclip_ros.models.rgb import RgbBranch
from eventclip_ros.models.safe import SAFE_FILE, Safe
from eventclip_ros.models.zero_shot import ZeroShot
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
        self.encoder = (ClipEncoder if spec.framing.clip else Encoder)(
            spec, backbone, developer, self.parts
        )
        self.zero_shot = ZeroShot(backbone, spec, developer.reference_frames() if developer else ())
        self._safe = None
        if spec.head and spec.head.safe:
            tensors = safetensors.torch.load(self.parts[SAFE_FILE])
            self._safe = Safe(spec.head.safe, tensors["text"]).eval()
            self._safe.load_state_dict(tensors)

    def remade(
        self, spec: ModelSpec, head: Head | None = None, parts: Parts | None = None
    ) -> "Model":
        """Another model on this backbone and reconstruction."""
        return Model(spec, self.backbone, self.developer, head, parts)

    @functools.cached_property
    def rgb(self) -> RgbBranch:
        """It costs nothing until it is asked for."""
        return RgbBranch(self.spec, self.backbone, self.parts)

    def frames(self, windows: Sequence[Planes]) -> Planes:
        """What the backbone is shown for each window, [T, 1 or 3, size, size]."""
        return self.encoder.frames(windows)

    def features(self, windows: Sequence[Planes], *, cache: bool = False) -> Features:
        """Features [T, D] of windows. With `cache`, planes that were met before cost nothing."""
        return self.encoder.encode(windows, cache=cache)

    @torch.inference_mode()
    def confidences(self, features: Features | None, rgb: Features | None = None) -> Floats:
        """The features of one sample's windows, of its RGB frames, or both, to confidences [K].

        What they lack of 1 is the chance that no label is right.
        """
        if features is None and (rgb is None or self.spec.framing.clip):
            return np.zeros(len(self.spec.labels))
        if self.spec.framing.clip:
            return self._by_clips(features)
        if self._safe:
            return self._by_safe(self._safe, features, rgb)
        by_rgb = None if rgb is None else self.rgb.confidences(rgb)
        if features is None:
            return fuse(None, by_rgb)
        sample = torch.tensor(features)[None]
        confidences = self.zero_shot.confidences(sample)
        if self.head and (trained := self.spec.head):
            familiar = familiarity(self.head.similarity(sample), trained.familiar)
            shares = softmax(self.head(sample) / trained.temperature)
            if by_rgb is not None:  # RGB knows names alone, and those of a head may mean nothing.
                by_rgb = by_rgb * (1 - familiar[0])
            confidences = with_trained(confidences, shares, familiar)
        return fuse(confidences[0], by_rgb)

    @torch.no_grad()
    def by_text(self, features: Features | None, rgb: Features | None) -> Floats:
        """The fused confidences without any head."""
        by_events = (
            None
            if features is None
            else self.zero_shot.confidences(torch.tensor(features)[None])[0]
        )
        return fuse(by_events, None if rgb is None else self.rgb.confidences(rgb))

    def _by_clips(self, features: Features | None) -> Floats:
        """An action model's head has a last logit for no action."""
        head, trained = self.head, self.spec.head
        assert head is not None
        assert trained is not None
        sample = torch.tensor(features)[None]
        shares = softmax(head(sample) / trained.temperature)[0, :-1]
        return familiarity(head.similarity(sample), trained.familiar) * shares

    def _by_safe(self, safe: Safe, features: Features | None, rgb: Features | None) -> Floats:
        head, trained = self.head, self.spec.head
        assert head is not None
        assert trained is not None
        if features is not None and rgb is not None:
            features = None if "events" in safe.without else features
            rgb = None if "rgb" in safe.without else rgb
        by_text = self.by_text(features, rgb)
        width = next(x for x in (features, rgb) if x is not None).shape[1]
        pair = [
            torch.zeros(1, 1, width) if x is None else torch.tensor(x)[None]
            for x in (features, rgb)
        ]
        logits = safe(
            pair[0].mean(1), pair[1].mean(1), torch.tensor(by_text[None, : trained.labels]).float()
        )
        similarity = head.similarity(pair[0]).maximum(
            (head.direction(pair[1]) @ safe.rgb_prototypes.T).amax(1)
        )
        familiar = familiarity(similarity, trained.familiar)
        return with_trained(by_text[None], softmax(logits / trained.temperature), familiar)[0]

    def warm_up(self, windows: int = 2, *, rgb: bool = False) -> None:
        """Pay for torch's lazy set-up before the first real window."""
        size = self.backbone.size
        for _ in range(windows):
            seen = self.rgb.features([np.zeros((3, size, size), np.uint8)]) if rgb else None
            self.confidences(self.features([self.encoder.blank()]), seen)
