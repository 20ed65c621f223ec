"""How a network learns: from most recordings, then, once it is judged on the rest, from all."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from eventclip_ros.training.data.examples import takes_of
from eventclip_ros.training.engine.job import Job
from eventclip_ros.training.engine.loop import batches, optimise
from eventclip_ros.training.engine.validation import deal

_Verdict = TypeVar("_Verdict")
_HELD_ONE_IN = 5
_FINISHING_STEPS = 0.3
_FINISHING_RATE = 0.4


class Schedule(NamedTuple):
    """`--epochs` replaces both `epochs` and `least_steps`."""

    epochs: int
    least_steps: int
    batch: int
    weight_decay: float = 0.0


def split_rows(job: Job, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The rows to learn from first, and those held out: none if no label has two recordings."""
    folds = deal(job.run, targets, _HELD_ONE_IN, takes_of(job.samples))
    held = (folds == folds.max()) & (folds >= 0)
    return torch.where(~held)[0], torch.where(held)[0]


def fit_with_holdout(
    job: Job,
    schedule: Schedule,
    network: nn.Module,
    rates: Sequence[tuple[nn.Module | nn.Parameter, float]],
    loss_of: Callable[[Tensor], Tensor],
    targets: Tensor,
    judge: Callable[[Tensor, Tensor], _Verdict],
) -> list[_Verdict]:
    """`rates` gives each part's learning rate, and `loss_of` the loss on some rows.

    `judge` takes the rows learnt and the rows held out. Its verdict, if any, is returned.
    """
    run, (first, held) = job.run, split_rows(job, targets)
    per_epoch = math.ceil(len(first) / schedule.batch)
    steps = (job.settings.epochs or 0) * per_epoch or max(
        schedule.epochs * per_epoch, schedule.least_steps
    )
    network.to(run.runtime.device)

    def descend(what: str, rows: Tensor, steps: int, share: float) -> None:
        groups = [{"params": _trained_in(part), "lr": share * rate} for part, rate in rates]
        adam = torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)
        batch_at = batches(run, what, rows, schedule.batch)
        optimise(run, what, network, [adam], lambda step: loss_of(batch_at(step)), steps)

    descend("Training", first, steps, 1.0)
    if not len(held):
        return []
    verdict = judge(first, held)
    everything = torch.arange(len(targets))
    descend("Finishing", everything, math.ceil(_FINISHING_STEPS * steps), _FINISHING_RATE)
    return [verdict]


def _trained_in(part: nn.Module | nn.Parameter) -> list[nn.Parameter]:
    return [
        p for p in (part.parameters() if isinstance(part, nn.Module) else [part]) if p.requires_grad
    ]
