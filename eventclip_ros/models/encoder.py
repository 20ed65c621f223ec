"""From windows to the features that a head takes."""

from collections.abc import Mapping, Sequence

import numpy as np

from eventclip_ros.frames.render import Planes, split_histogram
from eventclip_ros.models.backbone import Backbone
from eventclip_ros.models.cache import Features, cached_features, content_of
from eventclip_ros.models.developer import Developer
from eventclip_ros.models.partner import load_partner
from eventclip_ros.spec.framing import BINS
from eventclip_ros.spec.model import ModelSpec

TOWER = "tower.safetensors"

Parts = Mapping[str, bytes]
"""The trained weights that come before a head, by their file's name."""


class Encoder:
    """A window's features are the backbone's, then the tap's tokens, then a partner's logits."""

    def __init__(
        self, spec: ModelSpec, backbone: Backbone, developer: Developer | None, parts: Parts
    ) -> None:
        self.spec, self.developer = spec, developer
        self.backbone = backbone.tuned(parts[TOWER]) if TOWER in parts else backbone
        self._partner = load_partner(spec, parts, backbone.runtime)

    @property
    def identity(self) -> str:
        """Differs whenever the features of the same planes could, a partner's logits apart."""
        developer = self.developer.identity if self.developer else ""
        return f"frames {self.backbone.identity}{self.backbone.tuning}{developer} {self.spec.tap}"

    def frames(self, windows: Sequence[Planes]) -> Planes:
        """What the backbone is shown for each window, [T, 1 or 3, size, size]."""
        return self._develop(split_histogram(windows, self.spec.framing)[0])

    def encode(
        self, windows: Sequence[Planes], *, frames: Planes | None = None, cache: bool = False
    ) -> Features:
        """`frames` are these windows', if known. With `cache`, planes met before cost nothing."""
        planes, histograms = split_histogram(windows, self.spec.framing)

        def encode(new: Sequence[Planes]) -> list[Features]:
            shown = self._develop(new) if frames is None or cache else frames
            return [self.backbone.encode_frames(shown, self.spec.tap)]

        features = (
            np.stack(cached_features(self.identity, planes, content_of, encode))
            if cache
            else encode(planes)[0]
        )
        return np.c_[features, self._partner(histograms)] if self._partner else features

    def blank(self) -> Planes:
        """A window in which nothing happened."""
        framing = self.spec.framing
        count = (BINS if self.developer else 1) + 2 * framing.histogram
        return np.full((count, framing.size, framing.size), 128, np.uint8)

    def _develop(self, planes: Sequence[Planes]) -> Planes:
        return np.stack([self.developer.develop(p) for p in planes] if self.developer else planes)
