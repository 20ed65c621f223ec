"""Cross-validation over recordings: how strongly to adapt, and how far to trust the result."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from eventclip_ros.decision.calibration import familiarity, zero_shot_confidences
from eventclip_ros.models.heads import Head
from eventclip_ros.models.model import Model
from eventclip_ros.training.examples import Examples
from eventclip_ros.training.recipes import Recipe, fit, weakened

_FOLDS = 3
# A few recordings that are all told apart would otherwise ask for boundless confidence.
_DOUBTFUL_RECORDINGS = 0.5
_TEMPERATURES = 2 ** (np.arange(-4, 25) / 4)
_KNOWN_SHARE = 0.95


class Choice(NamedTuple):
    """The settings for the final head. The accuracies are None if nothing could be held out."""

    strength: float
    temperature: float
    familiar: float
    top1: float | None = None
    zero_shot_top1: float | None = None


@torch.no_grad()
def cross_validate(
    model: Model, start: Head, examples: Examples, recipe: Recipe, epochs: int | None
) -> Choice:
    """With one recording of each label there is nothing to hold out, and the defaults stand."""
    calibration, folds = model.spec.calibration, _deal(examples.targets)
    if not (held := folds >= 0).any():
        return Choice(recipe.default_strength, calibration.temperature, calibration.familiar)
    logits = torch.zeros(len(recipe.strengths), len(folds), len(start.text))
    similarity, by_text = torch.zeros(len(folds)), np.zeros(len(folds))
    for fold in folds[held].unique():
        with torch.enable_grad():
            head = fit(
                start,
                examples.subset(folds != fold),
                recipe,
                epochs=epochs,
                what=f"Fold {fold + 1}",
            )
        heads = [weakened(head, start, strength) for strength in recipe.strengths]
        (rows,) = torch.where(folds == fold)
        for which, features in examples.subset(rows).batches():
            logits[:, rows[which]] = torch.stack([each(features) for each in heads])
            similarity[rows[which]] = head.similarity(features)
            plain, matches, background = model.evidence(features)
            confidences = zero_shot_confidences(plain, matches.amax(-1), background, calibration)
            by_text[rows[which].numpy()] = confidences[:, : len(start.text)].sum(-1)

    logits, targets = logits[:, held], examples.targets[held]
    smoothing = _DOUBTFUL_RECORDINGS / (len(targets) + 1)
    losses = torch.tensor(
        [
            [cross_entropy(own / t, targets, label_smoothing=smoothing) for t in _TEMPERATURES]
            for own in logits
        ]
    )
    loss, temperature = losses.min(1)
    # Among equals, as when every strength is right on a few recordings, take the default.
    best = int(
        (loss + 1e-3 * (torch.tensor(recipe.strengths) - recipe.default_strength).abs()).argmin()
    )
    top1 = (logits.argmax(-1) == targets).double().mean(1)
    familiar = _familiar(similarity[held].numpy(), by_text[held.numpy()], calibration.familiar)
    return Choice(
        recipe.strengths[best],
        _TEMPERATURES[temperature[best]],
        familiar,
        float(top1[best]),
        float(top1[0]),
    )


def _deal(targets: Tensor) -> Tensor:
    """A fold for each recording, even within each label. -1 for a label's only one."""
    folds = torch.full_like(targets, -1)
    for target in targets.unique():
        (own,) = torch.where(targets == target)
        if len(own) > 1:
            folds[own[torch.randperm(len(own))]] = (torch.arange(len(own)) + target) % _FOLDS
    return folds


def _familiar(similarity: np.ndarray, by_text: np.ndarray, strictest: float) -> float:
    """The strictest similarity at which held-out recordings are still known, by look or by name."""
    for familiar in np.arange(strictest, 0, -0.005):
        by_look = familiarity(similarity, familiar)
        if (by_look + (1 - by_look) * by_text).mean() >= _KNOWN_SHARE:
            break
    return round(float(familiar), 3)
