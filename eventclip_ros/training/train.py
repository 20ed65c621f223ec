"""From a labelled set to a model with a trained head."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from eventclip_ros.models.heads import Head
from eventclip_ros.models.model import Model
from eventclip_ros.recordings.dataset import Sample
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.model import HeadSpec, Method
from eventclip_ros.spec.settings import TrainSettings
from eventclip_ros.training.examples import Examples, load_examples
from eventclip_ros.training.recipes import RECIPES, fit, weakened
from eventclip_ros.training.validation import Choice, cross_validate, strong_enough


class Trained(NamedTuple):
    """A model, and what cross-validation chose for it."""

    model: Model
    choice: Choice


def train_model(
    base: Model,
    samples: Sequence[Sample],
    settings: TrainSettings,
    options: ReadOptions | None = None,
) -> Trained:
    """Train a head for the samples' labels, which must come first in the base's vocabulary.

    The base's remaining labels stay in the model, known by their text alone.
    """
    return train_on(base, load_examples(samples, base, settings.views, options), settings)


def train_on(base: Model, examples: Examples, settings: TrainSettings) -> Trained:
    method = _best_method(examples) if settings.method == "auto" else settings.method
    recipe, count = RECIPES[method], int(examples.targets.max()) + 1
    spec = HeadSpec(method=method, labels=count, alpha=recipe.alpha)
    with torch.random.fork_rng([]):
        torch.manual_seed(settings.seed)
        start = Head(
            base.zero_shot.text.detach()[:count], base.backbone.logit_scale, base.spec, spec
        )
        start.bias = base.zero_shot.bias[:count].clone()
        choice = cross_validate(base, start, examples, recipe, settings.epochs)
        head = fit(start, examples, recipe, epochs=settings.epochs, what="Training")
    choice = choice._replace(strength=strong_enough(head, start, examples, recipe, choice.strength))
    spec = spec.changed(temperature=choice.temperature, familiar=choice.familiar)
    head = weakened(head, start, choice.strength)
    return Trained(Model(base.spec.changed(head=spec), base.backbone, base.developer, head), choice)


def _best_method(examples: Examples) -> Method:
    """As measured by benchmarks/adapters.py. On a large set, `text` is as good and much faster."""
    if examples.targets.bincount().min() == 1:
        return "discriminant"
    return "joint" if len(examples.targets) <= 400 else "text"
