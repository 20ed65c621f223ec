"""The same backbone on a conventional camera's pictures."""

import functools
from collections.abc import Sequence

import numpy as np

from eventclip_ros.frames.view import Planes, content_of
from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.encoders.frames import Parts
from eventclip_ros.models.feature_cache import cached_features
from eventclip_ros.models.features import Features
from eventclip_ros.spec.model import ModelSpec

RGB_TOWER = "rgb_tower.safetensors"


class RgbEncoder:
    """It costs nothing until it is used."""

    def __init__(self, spec: ModelSpec, backbone: Backbone, parts: Parts) -> None:
        self._plain, self._tuning, self._tap = backbone, parts.get(RGB_TOWER), spec.tap

    @functools.cached_property
    def _backbone(self) -> Backbone:
        return self._plain.tuned(self._tuning) if self._tuning else self._plain

    def features(self, frames: Sequence[Planes], *, cache: bool = False) -> Features:
        """Of frames [3, size, size]."""
        backbone = self._backbone

        def encode(new: Sequence[Planes]) -> list[Features]:
            return [backbone.encode_frames(np.stack(new), self._tap)]

        if not cache:
            return encode(frames)[0]
        identity = f"rgb {backbone.identity}{backbone.tuning} {self._tap}"
        return Features.stack(cached_features(identity, frames, content_of, encode))
