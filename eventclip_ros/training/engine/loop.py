"""The training loop."""

import logging
import math
import time
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim import Optimizer

from eventclip_ros.support.atomic import draft_of
from eventclip_ros.support.cache import warn_of_cache
from eventclip_ros.support.errors import ModelError
from eventclip_ros.support.progress import tracked
from eventclip_ros.training.engine.checkpoint import State
from eventclip_ros.training.engine.run import Run, digest

_log = logging.getLogger(__name__)


def warm_cosine(step: int, steps: int) -> float:
    """EventCLIP's schedule: up for the first 5% of the steps, then down to 0 along a cosine."""
    warm = max(steps // 20, 1)
    if step < warm:
        return (step + 1) / warm
    return (1 + math.cos(math.pi * (step - warm) / max(steps - warm, 1))) / 2


def batches(run: Run, what: str, rows: Tensor, size: int) -> Callable[[int], Tensor]:
    """From a step's number to this process's part of its batch. Each epoch has every row once."""
    per_epoch = math.ceil(len(rows) / size)

    def batch_at(step: int) -> Tensor:
        epoch, index = divmod(step, per_epoch)
        with run.seeded(what, "epoch", epoch):
            batch = rows[torch.randperm(len(rows)).tensor_split(per_epoch)[index]]
        return batch[run.world.rank % len(batch) :: run.world.size]

    return batch_at


class _Loss(nn.Module):
    """DistributedDataParallel averages the gradients only of what runs inside a `forward`."""

    def __init__(self, module: nn.Module, loss_at: Callable[[int], Tensor]) -> None:
        super().__init__()
        self.module, self.forward = module, loss_at


def optimise(
    run: Run,
    what: str,
    module: nn.Module,
    optimisers: Sequence[Optimizer],
    loss_at: Callable[[int], Tensor],
    steps: int,
    schedule: Callable[[int, int], float] = warm_cosine,
) -> None:
    """Lower the loss of each step's batch. `schedule` scales the optimisers' learning rates.

    `what` names this optimisation within the run. A step's random numbers depend on its number
    alone, so a resumed run ends with the weights of one that was never stopped.
    """
    world, file = run.world, run.folder and run.folder / f"{digest(run.seed, what)}.safetensors"
    scaler = torch.amp.GradScaler(run.runtime.device.type, enabled=run.runtime.precision == "fp16")
    state = State(module, optimisers, scaler)
    saved = world.broadcast(file.read_bytes() if file and world.is_main and file.exists() else b"")
    first, saved_s = state.restore(saved) if saved else 0, time.monotonic()
    if first and world.is_main:
        _log.info("%s: resuming after step %d of %d", what, first, steps)
    groups = [(g, g["lr"]) for optimiser in optimisers for g in optimiser.param_groups]
    loss_of: nn.Module = _Loss(module, loss_at)
    if world.size > 1:  # In one step, a process may use only some of the parts.
        loss_of = DistributedDataParallel(loss_of, find_unused_parameters=True)
    module.train()
    for step in tracked(what, range(first, steps), shown=world.is_main):
        with run.seeded(what, step, world.rank), run.runtime.autocast():
            loss = loss_of(step)
        if not loss.isfinite():
            raise ModelError(f"{what}: the loss is no longer finite at step {step}")
        scaler.scale(loss).backward()
        for group, rate in groups:
            group["lr"] = rate * schedule(step, steps)
        for optimiser in optimisers:
            scaler.step(optimiser)
            optimiser.zero_grad()
        scaler.update()
        due = time.monotonic() - saved_s >= run.save_every_s
        if file and world.is_main and (due or (step == steps - 1 and file.exists())):
            try:
                with draft_of(file) as draft:
                    draft.write_bytes(state.to_bytes(step + 1))
            except OSError as error:
                warn_of_cache(error)
            saved_s = time.monotonic()
    for buffer in module.buffers():  # Each process has its own running statistics.
        world.follow(buffer)
    module.eval()
