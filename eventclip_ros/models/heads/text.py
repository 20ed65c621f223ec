"""The text side of a model: a direction for each label, and for everything else."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.spec.labels import as_words
from eventclip_ros.spec.model import ModelSpec

SAME_MEANING = 0.93
"""A background name this close to a label means the same, and must not count against it."""


def label_features(backbone: Backbone, spec: ModelSpec) -> Tensor:
    """Each label's mean direction over the prompts and its other wordings, [K, D]."""
    wordings = [spec.wordings(label) for label in spec.labels]
    phrases = phrase_features(
        backbone, [phrase for own in wordings for phrase in own], spec.prompts
    )
    return normalize(
        torch.stack([own.mean(0) for own in phrases.split(list(map(len, wordings)))]), dim=-1
    )


def phrase_features(backbone: Backbone, phrases: Sequence[str], prompts: Sequence[str]) -> Tensor:
    features = backbone.encode_texts(texts_of(phrases, prompts))
    return normalize(features.view(len(phrases), len(prompts), -1).mean(1), dim=-1)


def texts_of(phrases: Sequence[str], prompts: Sequence[str]) -> list[str]:
    return [prompt.replace("{}", as_words(phrase)) for phrase in phrases for prompt in prompts]
