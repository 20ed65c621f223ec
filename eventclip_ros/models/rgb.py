"""The RGB branch: the same backbone on a conventional camera's pictures."""

from collections.abc import Sequence

import numpy as np
import torch

from eventclip_ros.decision.calibration import Floats
from eventclip_ros.frames.render import Planes
from eventclip_ros.models.backbone import Backbone
from eventclip_ros.models.cache import Features, cached_features, content_of
from eventclip_ros.models.encoder import Parts
from eventclip_ros.models.zero_shot import ZeroShot
from eventclip_ros.spec.model import ModelSpec

RGB_TOWER = "rgb_tower.safetensors"


class RgbBranch:
    """Photographs have prompts and a calibration of their own."""

    def __init__(self, spec: ModelSpec, backbone: Backbone, parts: Parts) -> None:
        self._backbone = backbone.tuned(parts[RGB_TOWER]) if RGB_TOWER in parts else backbone
        self._tap = spec.tap
        self.zero_shot = ZeroShot(backbone, spec.for_rgb())

    def features(self, frames: Sequence[Planes], *, cache: bool = False) -> Features:
        """Frames [3, size, size] to features [R, D]."""
        backbone = self._backbone

        def encode(new: Sequence[Planes]) -> list[Features]:
            return [backbone.encode_frames(np.stack(new), self._tap)]

        if not cache:
            return encode(frames)[0]
        identity = f"rgb {backbone.identity}{backbone.tuning} {self._tap}"
        return np.stack(cached_features(identity, frames, content_of, encode))

    def confidences(self, features: Features) -> Floats:
        return self.zero_shot.confidences(torch.tensor(features)[None])[0]
