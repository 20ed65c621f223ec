"""Cross-validation over recordings: how strongly to adapt, and how far to trust the result."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from eventclip_ros.decision.calibration import familiarity
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.head import Head
from eventclip_ros.models.model import Model
from eventclip_ros.training.data.examples import Examples
from eventclip_ros.training.engine.fitting import Fitting, weakened
from eventclip_ros.training.engine.run import Run

_FOLDS = 3
_FEW_RECORDINGS = 60
# A few recordings that are all told apart would otherwise ask for boundless confidence.
_DOUBTFUL_RECORDINGS = 0.5
_TEMPERATURES = 2 ** (np.arange(-4, 25) / 4)
_LONE_SHARE = 0.85
_TAKE_MARGIN = 8.0  # Logits.
_KNOWN_SHARE = 0.95


class Choice(NamedTuple):
    """The settings for the final head. The accuracies are None if nothing could be held out."""

    strength: float
    temperature: float
    familiar: float
    top1: float | None = None
    zero_shot_top1: float | None = None


class HeldOut(NamedTuple):
    """What S candidate heads say of N recordings that none of them was trained on."""

    logits: Tensor
    """[N, S, K]. The first candidate is zero-shot."""
    targets: Tensor
    similarity: Tensor
    by_text: Tensor
    """The chance that the text gives the trained labels together."""


def hold_out(model: Model, heads: Sequence[Head], examples: Examples) -> HeldOut:
    def by_text(features: Features) -> Tensor:
        chances = model.by_text.events.confidences(features)
        return torch.tensor(chances[:, : len(heads[0].text)].sum(-1))

    return HeldOut(
        torch.stack([examples.apply(head) for head in heads], 1),
        examples.targets,
        examples.apply(heads[-1].similarity),
        examples.apply(by_text),
    )


def cross_validate(
    run: Run, model: Model, start: Head, examples: Examples, fitting: Fitting, epochs: int | None
) -> Choice:
    folds, results = deal(run, examples.targets, _FOLDS, examples.takes), []
    for fold in folds[folds >= 0].unique():
        head = fitting.fit(run, f"Fold {fold + 1}", start, examples.subset(folds != fold), epochs)
        heads = [weakened(head, start, strength) for strength in fitting.strengths]
        results.append(hold_out(model, heads, examples.subset(folds == fold)))
    return choose(
        model, results, fitting.strengths, fitting.prior_strength, fitting.default_strength
    )


def choose(
    model: Model,
    results: Sequence[HeldOut],
    strengths: Sequence[float],
    prior: float,
    default: float,
) -> Choice:
    """With one recording of each label there is nothing to hold out, and the defaults stand."""
    calibration = model.spec.calibration
    if not results:
        return Choice(default, calibration.temperature, calibration.familiar)
    logits, targets, similarity, by_text = map(torch.cat, zip(*results, strict=True))
    logits = logits.transpose(0, 1)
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
    good = _as_good_as_the_best(losses[torch.arange(len(losses)), temperature], bool(prior))
    best = min(good, key=lambda index: abs(strengths[index] - prior))
    top1 = (logits.argmax(-1) == targets).double().mean(1)
    familiar = _familiar(similarity.numpy(), by_text.numpy(), calibration.familiar)
    return Choice(
        strengths[best],
        _TEMPERATURES[temperature[best]],
        familiar,
        float(top1[best]),
        float(top1[0]),
    )


@torch.no_grad()
def strong_enough(
    head: Head, start: Head, examples: Examples, fitting: Fitting, least: float
) -> float:
    """Raise a strength until labels with one take, which no fold could test, fit that one.

    This matters where their names say nothing of their looks. A take of several recordings must be
    fitted with room to spare, for the views that it lacks.
    """
    lone = examples.subset(deal(Run(), examples.targets, _FOLDS, examples.takes) < 0)
    needed = torch.where(lone.targets.bincount()[lone.targets] > 1, _TAKE_MARGIN, 0.0)
    for strength in (least, *(s for s in fitting.strengths if s > least)):
        blend, hits = weakened(head, start, strength), 0
        for rows, features in lone.batches():
            logits, own = blend(features), lone.targets[rows, None]
            rivals = logits.scatter(1, own, -torch.inf).amax(1)
            hits += int((logits.gather(1, own)[:, 0] - rivals > needed[rows]).sum())
        if hits >= _LONE_SHARE * len(lone.targets):
            break
    return strength


def _as_good_as_the_best(losses: Tensor, has_prior: bool) -> list[int]:
    """From losses [strengths, N]: those within one standard error of the best.

    A few recordings often favour an extreme by chance, so against a prior they need two.
    """
    excess = losses - losses[losses.mean(1).argmin()]
    error = excess.std(1, correction=0) / excess.shape[1] ** 0.5
    if has_prior and excess.shape[1] < _FEW_RECORDINGS:
        error *= 2
    return torch.where(excess.mean(1) <= error)[0].tolist()


def deal(run: Run, targets: Tensor, count: int, takes: Tensor | None = None) -> Tensor:
    """A fold for each recording, even within each label, and the same for all of one take.

    -1 for a label's only take.
    """
    folds, takes = (
        torch.full_like(targets, -1),
        torch.arange(len(targets)) if takes is None else takes,
    )
    with run.seeded("folds"):
        for target in targets.unique():
            (own,) = torch.where(targets == target)
            apart, which = takes[own].unique(return_inverse=True)
            if len(apart) > 1:
                folds[own] = ((torch.randperm(len(apart)).argsort() + target) % count)[which]
    return folds


def _familiar(similarity: np.ndarray, by_text: np.ndarray, strictest: float) -> float:
    """The strictest similarity at which held-out recordings are still known, by look or by name."""
    for familiar in np.arange(strictest, 0, -0.005):
        by_look = familiarity(similarity, familiar)
        if (by_look + (1 - by_look) * by_text).mean() >= _KNOWN_SHARE:
            break
    return round(float(familiar), 3)
