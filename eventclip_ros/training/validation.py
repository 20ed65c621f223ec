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
_LONE_SHARE = 0.85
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
    losses = torch.stack(
        [
            torch.stack(
                [
                    cross_entropy(own / t, targets, reduction="none", label_smoothing=smoothing)
                    for t in _TEMPERATURES
                ]
            )
            for own in logits
        ]
    )
    temperature = losses.mean(2).argmin(1)
    best = _weakest_of_the_best(losses[torch.arange(len(losses)), temperature])
    top1 = (logits.argmax(-1) == targets).double().mean(1)
    familiar = _familiar(similarity[held].numpy(), by_text[held.numpy()], calibration.familiar)
    return Choice(
        recipe.strengths[best],
        _TEMPERATURES[temperature[best]],
        familiar,
        float(top1[best]),
        float(top1[0]),
    )


@torch.no_grad()
def strong_enough(
    head: Head, start: Head, examples: Examples, recipe: Recipe, least: float
) -> float:
    """Raise a strength until labels with one recording, which no fold could test, fit that one.

    This matters where their names say nothing of their looks.
    """
    lone = examples.subset(examples.targets.bincount()[examples.targets] == 1)
    for strength in (least, *(s for s in recipe.strengths if s > least)):
        blend = weakened(head, start, strength)
        hits = sum(int((blend(x).argmax(1) == lone.targets[i]).sum()) for i, x in lone.batches())
        if hits >= _LONE_SHARE * len(lone.targets):
            break
    return strength


def _weakest_of_the_best(losses: Tensor) -> int:
    """From losses [strengths, N]: the first strength within one standard error of the best.

    A few recordings often favour a strong adaptation by chance, and zero-shot is the safe side.
    """
    excess = losses - losses[losses.mean(1).argmin()]
    error = excess.std(1, correction=0) / excess.shape[1] ** 0.5
    return int((excess.mean(1) <= error).int().argmax())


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
