"""EventCLIP's ensemble (section 4.5): its logits, averaged with those of an event classifier."""

import statistics
from collections.abc import Callable, Sequence

import safetensors.torch
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from eventclip_ros.datasets.samples import Sample
from eventclip_ros.frames.view import View
from eventclip_ros.models.encoders.frames import Parts
from eventclip_ros.models.encoders.partner import (
    CNN_FILE,
    CNN_SIDE,
    ONNX_FILE,
    Cnn,
    counts_of,
    exported_partner,
)
from eventclip_ros.spec.heads import ONNX
from eventclip_ros.training.data.examples import cut_of, targets_of
from eventclip_ros.training.data.tensor_cache import TensorCache
from eventclip_ros.training.engine.fitting import ADAPTERS, fresh_head, weakened
from eventclip_ros.training.engine.holdout import Schedule, fit_with_holdout, split_rows
from eventclip_ros.training.engine.job import Job, Trained
from eventclip_ros.training.engine.validation import choose, hold_out
from eventclip_ros.training.methods.adapters import encode_for, train_on

_SCHEDULE = Schedule(epochs=15, least_steps=150, batch=32, weight_decay=0.05)
_RATE = 1e-3
_MOST_SHIFT = CNN_SIDE // 12
_WEIGHTS = tuple(step / 10 for step in range(11))


def train_cnn(job: Job) -> Trained:
    """The ensemble in which the partner has all the weight."""
    return train_ensemble(job, weights=(1.0,))


def train_ensemble(job: Job, weights: Sequence[float] = _WEIGHTS) -> Trained:
    """The held-out recordings choose among the partner's `weights`."""
    settings, run = job.settings, job.run
    framing = job.base.spec.framing.changed(histogram=True)
    with_histograms = job.base.remade(job.base.spec.changed(framing=framing))
    targets = targets_of(job.samples, job.base)

    def histograms(sample: Sample) -> Sequence[View]:
        return cut_of(sample, with_histograms, job.options).views(framing)

    learnt, held = split_rows(job, targets)
    name, parts, theirs = (_brought if settings.partner else _trained)(job, histograms, targets)

    base, examples = encode_for(job, settings.adapter)
    alone, choice, *_ = train_on(base, examples, settings.adapter, run)
    assert alone.head is not None
    assert alone.spec.head is not None
    spec, weight, facts = alone.spec.head, statistics.median(weights), {}
    if len(held):
        with run.seeded("start"):
            start = fresh_head(base, spec)
        head = ADAPTERS[settings.adapter].fit(run, "Held out", start, examples.subset(learnt), None)
        ours = hold_out(base, [weakened(head, start, choice.strength)], examples.subset(held))
        top1 = [
            (own.argmax(1) == ours.targets).double().mean().item()
            for own in (ours.logits[:, 0], theirs)
        ]
        facts = dict(zip(("clip_alone_top1", "partner_alone_top1"), top1, strict=True))
        mixes = torch.stack([ours.logits[:, 0].lerp(theirs, w) for w in weights], 1)
        mixed = choose(base, [ours._replace(logits=mixes)], weights, 0.5, weight)
        weight, spec = mixed.strength, spec.changed(temperature=mixed.temperature)
        choice = choice._replace(top1=mixed.top1, zero_shot_top1=None)
    own = {"method": settings.method, "partner": name, "partner_weight": weight}
    model_spec = base.spec.changed(head=dict(spec) | own, framing=framing)
    model = base.remade(model_spec, alone.head, parts)
    return Trained(model, choice, {"partner_weight": weight, **facts})


def _trained(
    job: Job, histograms: Callable[[Sample], Sequence[View]], targets: Tensor
) -> tuple[str, Parts, Tensor]:
    """A CNN's name and weights, and its logits for the held-out recordings before it saw them."""
    name, run = job.settings.cnn, job.run
    with run.seeded("cnn"), run.world.main_first():
        cnn = Cnn(name, int(targets.max()) + 1, pretrained="." in name)
    tensors = TensorCache(
        job, "cnn", lambda s: {"counts": counts_of(histograms(s), CNN_SIDE, CNN_SIDE).half()}
    )

    def loss_of(rows: Tensor) -> Tensor:
        rows = rows.expand(2) if len(rows) == 1 else rows  # Batch normalisation needs two.
        logits = cnn(torch.stack([_augmented(tensors[row]["counts"].float()) for row in rows]))
        return cross_entropy(logits, targets[rows].to(logits.device), label_smoothing=0.1)

    @torch.no_grad()
    def judge(_learnt: Tensor, held: Tensor) -> Tensor:
        return torch.stack([cnn(tensors[row]["counts"].float()).mean(0).cpu() for row in held])

    verdicts = fit_with_holdout(job, _SCHEDULE, cnn, [(cnn, _RATE)], loss_of, targets, judge)
    weights = {key: tensor.cpu().contiguous() for key, tensor in cnn.state_dict().items()}
    return name, {CNN_FILE: safetensors.torch.save(weights)}, next(iter(verdicts), torch.empty(0))


def _augmented(counts: Tensor) -> Tensor:
    """One of the windows [T, 2, H, W], shifted, and perhaps mirrored or reversed in time."""
    window = counts[int(torch.randint(len(counts), ()))]
    flipped = window.flip([axis for axis in (0, 2) if torch.rand(()) < 0.5])
    x, y = torch.randint(-_MOST_SHIFT, _MOST_SHIFT + 1, (2,)).tolist()
    return torch.nn.functional.pad(flipped, (x, -x, y, -y))


def _brought(
    job: Job, histograms: Callable[[Sample], Sequence[View]], targets: Tensor
) -> tuple[str, Parts, Tensor]:
    assert job.settings.partner is not None
    onnx = job.settings.partner.read_bytes()
    partner = exported_partner(onnx, int(targets.max()) + 1)
    held = [job.samples[row] for row in split_rows(job, targets)[1]]
    logits = [partner(histograms(sample)).mean(0).tolist() for sample in held]
    return ONNX, {ONNX_FILE: onnx}, torch.tensor(logits)
