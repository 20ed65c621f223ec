"""The training loop."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.optim import Optimizer

from eventclip_ros.evaluation.progress import tracked
from eventclip_ros.spec.errors import ModelError


def warm_cosine(step: int, steps: int) -> float:
    """EventCLIP's schedule: up for the first 5% of the steps, then down to 0 along a cosine."""
    warm = max(steps // 20, 1)
    if step < warm:
        return (step + 1) / warm
    return (1 + math.cos(math.pi * (step - warm) / max(steps - warm, 1))) / 2


def optimise(
    what: str,
    optimisers: Sequence[Optimizer],
    loss_at: Callable[[int], Tensor],
    steps: int,
    schedule: Callable[[int, int], float] = warm_cosine,
) -> None:
    """Lower the loss of each step's batch. `schedule` scales the optimisers' learning rates."""
    rates = [
        torch.optim.lr_scheduler.LambdaLR(o, lambda step: schedule(step, steps)) for o in optimisers
    ]
    for step in tracked(what, range(steps)):
        if not (loss := loss_at(step)).isfinite():
            raise ModelError(f"{what}: the loss is no longer finite at step {step}")
        loss.backward()
        for optimiser, rate in zip(optimisers, rates, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            rate.step()
