"""A model ready to run: a backbone and a head, with their description."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from eventclip_ros.frames.render import Planes
from eventclip_ros.models.backbone import Backbone
from eventclip_ros.models.cache import Features, cached_features
from eventclip_ros.models.heads import Head, label_features
from eventclip_ros.models.runtime import Runtime
from eventclip_ros.spec.model import ModelSpec
from eventclip_ros.spec.settings import RecognizerSettings


@dataclass(frozen=True)
class Model:
    """Immutable, so that a running node can swap one for another."""

    spec: ModelSpec
    backbone: Backbone
    head: Head

    def frames(self, windows: Sequence[Planes]) -> Planes:
        """What the backbone is shown for each window, [T, 1 or 3, size, size]."""
        return np.stack(windows)

    def features(self, windows: Sequence[Planes], *, cache: bool = False) -> Features:
        """Features [T, D] of windows. With `cache`, planes that were met before cost nothing."""
        if not cache:
            return self.backbone.encode_frames(self.frames(windows))
        return cached_features(
            f"frames {self.backbone.identity}",
            windows,
            lambda planes: repr(planes.shape).encode() + planes.tobytes(),
            lambda new: [self.features(new)],
        )

    @torch.inference_mode()
    def confidences(self, features: Features) -> Features:
        """The features [T, D] of one sample's windows to a confidence [K] for each label."""
        logits: torch.Tensor = self.head(torch.tensor(features)[None])
        return logits[0].softmax(-1).numpy()

    def warm_up(self) -> None:
        """Pay for torch's lazy set-up before the first real window."""
        size = self.spec.framing.size
        for _ in range(2):
            self.confidences(self.backbone.encode_frames(np.zeros((1, 1, size, size), np.uint8)))


def load_model(settings: RecognizerSettings, *, reuse: Backbone | None = None) -> Model:
    """Load what the settings name. `reuse` saves loading a backbone that is in memory already."""
    spec = settings.model_spec()
    runtime = Runtime.choose(settings.device, settings.precision)
    if settings.threads:
        torch.set_num_threads(settings.threads)
    fits = reuse is not None and (reuse.name, reuse.runtime) == (spec.backbone, runtime)
    backbone = reuse if reuse and fits else Backbone(spec.backbone, runtime)
    spec = spec.changed(framing=spec.framing.changed(size=backbone.size))
    text = label_features(backbone, spec.labels, spec.prompts)
    return Model(spec, backbone, Head(text, backbone.logit_scale, spec.pooling).eval())
