"""From views to the features that a scorer takes."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from eventclip_ros.frames.view import Planes, View
from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.encoders.reconstruction import Reconstruction
from eventclip_ros.models.feature_cache import cached_features
from eventclip_ros.models.features import Features
from eventclip_ros.spec.framing import BINS
from eventclip_ros.spec.model import ModelSpec
from eventclip_ros.support.cache import code_hash

TOWER = "tower.safetensors"

Parts = Mapping[str, bytes]
"""The trained weights that come beside a head, by their file's name."""


class Encoder(Protocol):
    """What the stages ask of any encoder."""

    identity: str
    """Differs whenever the features of the same view could."""

    def __init__(
        self,
        spec: ModelSpec,
        backbone: Backbone,
        reconstruction: Reconstruction | None,
        parts: Parts,
    ) -> None: ...

    def frames(self, views: Sequence[View]) -> Planes:
        """What the backbone is shown for each view, [T, 1 or 3, size, size]."""

    def encode(
        self, views: Sequence[View], *, frames: Planes | None = None, cache: bool = False
    ) -> Features:
        """`frames` are these views', if known. With `cache`, a view met before costs nothing."""

    def blank(self) -> View:
        """A window in which nothing happened."""


class FrameEncoder:
    """Shows the backbone one frame for each view."""

    def __init__(
        self,
        spec: ModelSpec,
        backbone: Backbone,
        reconstruction: Reconstruction | None,
        parts: Parts,
    ) -> None:
        self.spec, self.reconstruction = spec, reconstruction
        self.backbone = backbone = backbone.tuned(parts[TOWER]) if TOWER in parts else backbone
        made_by = reconstruction and reconstruction.identity, code_hash("models/encoders")
        self.identity = f"frames {backbone.identity}{backbone.tuning} {made_by} {spec.tap}"

    def frames(self, views: Sequence[View]) -> Planes:
        make = self.reconstruction
        return np.stack([make.frame(view) if make else view.planes for view in views])

    def encode(
        self, views: Sequence[View], *, frames: Planes | None = None, cache: bool = False
    ) -> Features:
        if cache:
            return Features.stack(
                cached_features(self.identity, views, View.content, lambda new: [self._encode(new)])
            )
        return self._encode(views, frames)

    def blank(self) -> View:
        size = self.backbone.size
        if self.reconstruction:
            return View.whole("bins", np.full((BINS, size, size), 128, np.uint8))
        return View.whole("frame", np.full((1, size, size), 128, np.uint8))

    def _encode(self, views: Sequence[View], frames: Planes | None = None) -> Features:
        return self.backbone.encode_frames(
            self.frames(views) if frames is None else frames, self.spec.tap
        )
