"""EventCLIP's ensemble (section 4.5): its logits, averaged with those of an event classifier."""

from collections.abc import Callable, Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from eventclip_ros.frames.render import Planes, split_histogram
from eventclip_ros.models.encoder import Parts
from eventclip_ros.models.heads import Head
from eventclip_ros.models.partner import (
    CNN_FILE,
    CNN_SIDE,
    ONNX_FILE,
    Cnn,
    counts_of,
    exported_partner,
)
from eventclip_ros.recordings.labelled import Sample
from eventclip_ros.spec.model import ONNX
from eventclip_ros.training.adapt import encode_for, train_on
from eventclip_ros.training.course import Course, split_rows, take_course
from eventclip_ros.training.examples import cut_of, targets_of
from eventclip_ros.training.job import Job, Trained
from eventclip_ros.training.recipes import fit, fresh_head, weakened
from eventclip_ros.training.shelf import Shelf
from eventclip_ros.training.validation import choose, hold_out

_COURSE = Course(epochs=15, least_steps=150, batch=32, weight_decay=0.05)
_RATE = 1e-3
_MOST_SHIFT = CNN_SIDE // 12
_WEIGHTS = tuple(step / 10 for step in range(11))


def train_ensemble(job: Job) -> Trained:
    """`cnn` is the ensemble in which the partner has all the weight."""
    settings, run = job.settings, job.run
    framing = job.base.spec.framing.changed(histogram=True)
    with_histograms = job.base.remade(job.base.spec.changed(framing=framing))
    targets = targets_of(job.samples, job.base)

    def histograms(sample: Sample) -> Sequence[Planes]:
        return split_histogram(
            cut_of(sample, with_histograms, job.options).planes(framing), framing
        )[1]

    learnt, held = split_rows(job, targets)
    name, parts, theirs = (_brought if settings.partner else _trained)(job, histograms, targets)

    base, examples = encode_for(job, settings.adapter)
    alone, choice, *_ = train_on(base, examples, settings.changed(epochs=None), run)
    assert alone.head is not None
    assert alone.spec.head is not None
    spec, weight, facts = alone.spec.head, 1.0 if settings.method == "cnn" else 0.5, {}
    if len(held):
        with run.seeded("start"):
            start = fresh_head(base, spec)
        head = fit(run, "Held out", start, examples.subset(learnt), spec.kind, None)
        ours = hold_out(base, [weakened(head, start, choice.strength)], examples.subset(held))
        weights = (0.0, 1.0) if settings.method == "cnn" else _WEIGHTS
        mixes = torch.stack([ours.logits[:, 0].lerp(theirs, w) for w in weights], 1)
        top1 = (mixes.argmax(2) == ours.targets[:, None]).double().mean(0).tolist()
        facts = {"clip_alone_top1": top1[0], "partner_alone_top1": top1[-1]}
        first = settings.method == "cnn"  # Then there is no weight to choose.
        mixed = choose(base, [ours._replace(logits=mixes[:, first:])], weights[first:], 0.5, weight)
        weight, spec = mixed.strength, spec.changed(temperature=mixed.temperature)
        choice = choice._replace(top1=mixed.top1, zero_shot_top1=None)
    spec = spec.changed(partner=name, partner_weight=weight)
    head = Head(alone.head.text.data, base.backbone.logit_scale, base.spec, spec).eval()
    head.load_state_dict(alone.head.state_dict())
    model = base.remade(base.spec.changed(head=spec, framing=framing), head, parts)
    return Trained(model, choice, {"partner_weight": weight, **facts})


def _trained(
    job: Job, histograms: Callable[[Sample], Sequence[Planes]], targets: Tensor
) -> tuple[str, Parts, Tensor]:
    """A CNN's name and weights, and its logits for the held-out recordings before it saw them."""
    name, run = job.settings.cnn, job.run
    with run.seeded("cnn"), run.team.leader_first():
        cnn = Cnn(name, int(targets.max()) + 1, pretrained="." in name)
    shelf = Shelf(
        job, "cnn", lambda s: {"counts": counts_of(histograms(s), CNN_SIDE, CNN_SIDE).half()}
    )

    def loss_of(rows: Tensor) -> Tensor:
        rows = rows.expand(2) if len(rows) == 1 else rows  # Batch normalisation needs two.
        logits = cnn(torch.stack([_augmented(shelf[row]["counts"].float()) for row in rows]))
        return cross_entropy(logits, targets[rows].to(logits.device), label_smoothing=0.1)

    @torch.no_grad()
    def judge(_learnt: Tensor, held: Tensor) -> Tensor:
        return torch.stack([cnn(shelf[row]["counts"].float()).mean(0).cpu() for row in held])

    verdicts = take_course(job, _COURSE, cnn, [(cnn, _RATE)], loss_of, targets, judge)
    weights = {key: tensor.cpu().contiguous() for key, tensor in cnn.state_dict().items()}
    return name, {CNN_FILE: safetensors.torch.save(weights)}, next(iter(verdicts), torch.empty(0))


def _augmented(counts: Tensor) -> Tensor:
    """One of the windows [T, 2, H, W], shifted, and perhaps mirrored or reversed in time."""
    window = counts[int(torch.randint(len(counts), ()))]
    flipped = window.flip([axis for axis in (0, 2) if torch.rand(()) < 0.5])
    x, y = torch.randint(-_MOST_SHIFT, _MOST_SHIFT + 1, (2,)).tolist()
    return torch.nn.functional.pad(flipped, (x, -x, y, -y))


def _brought(
    job: Job, histograms: Callable[[Sample], Sequence[Planes]], targets: Tensor
) -> tuple[str, Parts, Tensor]:
    assert job.settings.partner is not None
    onnx = job.settings.partner.read_bytes()
    partner = exported_partner(onnx, int(targets.max()) + 1)
    held = [job.samples[row] for row in split_rows(job, targets)[1]]
    logits = np.array([partner(histograms(sample)).mean(0) for sample in held])
    return ONNX, {ONNX_FILE: onnx}, torch.tensor(logits)
