"""The text side of a model: a direction for each label, and for everything else."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.spec.background import NOTHING, THINGS
from eventclip_ros.spec.labels import as_words
from eventclip_ros.spec.model import ModelSpec

# A background name this close to a label means the same, and must not count against it.
_SAME_MEANING = 0.93


def label_features(backbone: Backbone, spec: ModelSpec) -> Tensor:
    """Each label's mean direction over the prompts and its other wordings, [K, D]."""
    wordings = [spec.wordings(label) for label in spec.labels]
    phrases = _phrase_features(
        backbone, [phrase for own in wordings for phrase in own], spec.prompts
    )
    return normalize(
        torch.stack([own.mean(0) for own in phrases.split(list(map(len, wordings)))]), dim=-1
    )


def background_features(backbone: Backbone, spec: ModelSpec) -> Tensor:
    """The directions [N, D] of the background vocabulary, less what the labels cover."""
    prompts = spec.prompts[:1]  # One is enough here, and keeps a first start short.
    nothing, things = _phrase_features(backbone, NOTHING + THINGS, prompts).split(
        [len(NOTHING), len(THINGS)]
    )
    labels = _phrase_features(
        backbone, [p for label in spec.labels for p in spec.wordings(label)], prompts
    )
    return torch.cat([nothing, things[(things @ labels.T).amax(1) < _SAME_MEANING]])


def _phrase_features(backbone: Backbone, phrases: Sequence[str], prompts: Sequence[str]) -> Tensor:
    texts = [prompt.replace("{}", as_words(phrase)) for phrase in phrases for prompt in prompts]
    features = backbone.encode_texts(texts)
    return normalize(features.view(len(phrases), len(prompts), -1).mean(1), dim=-1)
