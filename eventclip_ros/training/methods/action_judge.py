"""Fits an action model's judge. Each choice is made on recordings that were left out in turn."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from eventclip_ros.models.action.judge import Judge, cues
from eventclip_ros.training.engine.ridge import Ridge

_PENALTY_AND_REACH = {"descriptor": (0.1, 0.5), "tap": (0.03, 3.0)}
_SHARES = (0, 0.25, 0.4, 0.5, 0.6, 0.75, 1)
_LAYER_SHARES = (0, 0.1, 0.2, 0.35, 0.5, 1)
_SHARPNESSES = 2 ** torch.arange(1, 5, 0.25)
# Where little was held out, a label needs a score of about 0.4 with a lead of 0.2.
_USUAL_SURENESS, _PRIOR_WEIGHT = torch.tensor([5.0, 5.0, -3.0]), 0.03
_MOST_WRONG, _MOST_UNTAUGHT, _MOST_IDLE = 0.04, 0.18, 0.03
_MOST_LEFT_OUT_ROWS = 1500


class Rows(NamedTuple):
    """What a probe learns from: N views of the recordings' actions, and of their idle times."""

    parts: Sequence[Tensor]
    targets: Tensor
    """K stands for no action."""
    recordings: Tensor
    is_plain: Tensor
    """True of one view of each clip, the one that is as it was recorded."""

    def subset(self, which: Tensor) -> "Rows":
        return Rows([own[which] for own in self.parts], *(own[which] for own in self[1:]))


class LeftOut(NamedTuple):
    """Scores [clips, K + 1], without the clip's own recording, and without its whole label."""

    ridge: Ridge
    scores: Tensor
    untaught: Tensor


def fit_probe(name: str, rows: Rows, labels: int) -> LeftOut:
    ridge = Ridge(
        rows.parts,
        one_hot(rows.targets, labels + 1),
        *_PENALTY_AND_REACH[name],
        standardise=name == "tap",
    )
    scores = ridge.left_out(rows.recordings)[rows.is_plain]
    if labels < 3 or rows.targets.bincount()[:labels].max() > _MOST_LEFT_OUT_ROWS:
        return LeftOut(ridge, scores, scores[:0])
    groups = torch.where(rows.targets < labels, rows.targets, labels + rows.recordings)
    return LeftOut(ridge, scores, ridge.left_out(groups)[rows.is_plain & (rows.targets < labels)])


def losses_of(scores: Tensor, targets: Tensor) -> Tensor:
    """[N]: the cross-entropy at the best sharpness, among the labels alone."""
    labelled = targets < scores.shape[1] - 1
    each = [
        cross_entropy(
            x * scores[labelled, :-1], targets[labelled], reduction="none", label_smoothing=0.01
        )
        for x in _SHARPNESSES
    ]
    return min(each, key=lambda own: float(own.sum()))


def fit_judge(
    probes: dict[str, LeftOut],
    targets: Tensor,
    by_layers: Tensor,
    held: Tensor,
    *,
    can_validate: bool,
) -> tuple[Judge, float, dict[str, Any]]:
    """Also its threshold, and figures. The trained layers scored only the `held` clips."""
    fitted = {name: own.ridge.probe for name, own in probes.items()}
    if not can_validate:
        shares = torch.tensor([*[1 / len(probes) for _ in probes], 0.0 if probes else 1.0])
        return Judge(fitted, shares, _USUAL_SURENESS), 0.5, {"top1": None}
    if probes:
        each = torch.stack([own.scores for own in probes.values()], -1)
        mixes = (
            torch.tensor(x, dtype=torch.float32)
            for x in itertools.product(_SHARES, repeat=len(probes))
            if sum(x) == 1
        )
        mix = min(mixes, key=lambda mix: float(losses_of(each @ mix, targets).sum()))
        scores, untaught = (
            each @ mix,
            torch.stack([own.untaught for own in probes.values()], -1) @ mix,
        )
        share = _share_of_layers(scores[held], by_layers, targets[held])
    else:
        mix, share, scores, untaught, targets = (
            torch.zeros(0),
            1.0,
            by_layers,
            by_layers[:0],
            targets[held],
        )
    right, labelled = scores[:, :-1].argmax(1) == targets, targets < scores.shape[1] - 1
    # A robot sees fewer untaught actions than taught ones.
    weights = torch.cat([torch.where(labelled, 1, 0.5), torch.full([len(untaught)], 0.15)])
    truths = torch.cat([right, torch.zeros(len(untaught), dtype=torch.bool)])
    sureness = _logistic(cues(torch.cat([scores, untaught])), truths.float(), weights)
    sure, sure_untaught = ((cues(own) @ sureness).sigmoid() for own in (scores, untaught))

    def figures(threshold: float) -> dict[str, float]:
        given = sure >= threshold
        shares = {
            "labelled_rightly": (given & right)[labelled],
            "labelled_wrongly": (given & ~right)[labelled],
            "untaught_labelled": sure_untaught >= threshold,
            "idle_labelled": given[~labelled],
        }
        return {name: float(own.double().mean()) for name, own in shares.items() if len(own)}

    limits = {
        "labelled_wrongly": _MOST_WRONG,
        "untaught_labelled": _MOST_UNTAUGHT,
        "idle_labelled": _MOST_IDLE,
    }
    safe = (
        t / 100
        for t in range(50, 91)
        if all(x <= limits.get(n, 1) for n, x in figures(t / 100).items())
    )
    threshold = next(safe, 0.9)
    judge = Judge(fitted, torch.cat([(1 - share) * mix, torch.tensor([share])]), sureness)
    return judge, threshold, {"top1": float(right[labelled].double().mean()), **figures(threshold)}


def _share_of_layers(by_probes: Tensor, by_layers: Tensor, targets: Tensor) -> float:
    """The least that is within half a standard error of the best, on the few clips held out."""
    if len(targets) < 2:
        return 0.0
    losses = torch.stack([losses_of(by_probes.lerp(by_layers, x), targets) for x in _LAYER_SHARES])
    excess = losses - losses[losses.mean(1).argmin()]
    good = excess.mean(1) <= excess.std(1, correction=0) / excess.shape[1] ** 0.5 / 2
    return float(_LAYER_SHARES[int(good.int().argmax())])


def _logistic(inputs: Tensor, truths: Tensor, weights: Tensor) -> Tensor:
    values = _USUAL_SURENESS.clone().requires_grad_()
    search = torch.optim.LBFGS([values], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        search.zero_grad()
        total = binary_cross_entropy_with_logits(inputs @ values, truths, weights, reduction="sum")
        (total := total + _PRIOR_WEIGHT * (values - _USUAL_SURENESS).square().sum()).backward()
        return total

    search.step(loss)
    return values.detach()
