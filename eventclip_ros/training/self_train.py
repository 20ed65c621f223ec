"""EventCLIP's learning without labels (sections 3.4 and 4.6): the model labels its own examples."""

import csv
import io
from typing import NamedTuple

import torch
from torch import Tensor

from eventclip_ros.models.heads import Head
from eventclip_ros.recordings.delimited import as_cell
from eventclip_ros.spec.errors import ModelError
from eventclip_ros.training.adapt import encode_for, head_spec, train_on
from eventclip_ros.training.job import Job, Trained
from eventclip_ros.training.recipes import RECIPES, fit, fresh_head, weakened
from eventclip_ros.training.validation import Choice

PSEUDO_LABELS = "pseudo_labels.csv"
_NEVER = 2.0  # As a cosine.


class PseudoLabels(NamedTuple):
    """The rows chosen, each with its label and the least confidence among its versions."""

    rows: Tensor
    targets: Tensor
    confidences: Tensor


def select(chances: Tensor, threshold: float, top_k: int) -> PseudoLabels:
    """From chances [N, versions, K]: the surest of each class on which all versions agree."""
    confidences, best = chances.max(-1)
    least, targets = confidences.amin(1), best[:, 0]
    sure = (best == targets[:, None]).all(1) & (least > threshold)
    order = least.argsort(descending=True, stable=True)
    rows = torch.cat(
        [order[(sure & (targets == k))[order]][:top_k] for k in range(chances.shape[2])]
    )
    return PseudoLabels(rows, targets[rows], least[rows])


def self_train(job: Job) -> Trained:
    """Each round's student labels for the next. Samples with a label keep it.

    The head only chooses among the labels. Whether any is right stays with the text and the true
    labels, since a model that vouched for its own guesses would name all that it often saw.
    """
    settings, run = job.settings, job.run
    base, examples = encode_for(job, settings.adapter, all_flips=True)
    spec, recipe = (
        head_spec(base, examples, settings, len(base.spec.labels)),
        RECIPES[settings.adapter],
    )
    (known,), (unknown,) = torch.where(examples.targets >= 0), torch.where(examples.targets < 0)
    with run.seeded("start"):
        head = start = fresh_head(base, spec)
    choice = Choice(recipe.default_strength, base.spec.calibration.temperature, _NEVER)
    teacher = None
    if len(known):
        teacher, taught, *_ = train_on(base, examples.subset(known), settings, run)
        choice = choice._replace(
            strength=max(taught.strength, choice.strength), familiar=taught.familiar
        )
        head = weakened(
            fit(run, "Teacher", start, examples.subset(known), spec.kind, settings.epochs),
            start,
            taught.strength,
        )

    pool = examples.subset(unknown)
    for number in range(1, settings.rounds + 1):
        logits = torch.stack([pool.apply(head, view) for view in range(4)], 1)
        chosen = select(
            (logits / choice.temperature).softmax(-1), settings.threshold, settings.top_k
        )
        lesson = examples.subset(torch.cat([known, unknown[chosen.rows]]))
        lesson = lesson._replace(targets=torch.cat([examples.targets[known], chosen.targets]))
        if len(lesson.targets.unique()) < 2:
            raise ModelError(
                "the model is sure of fewer than two labels in these recordings.\n"
                "Give recordings of more of the labels, or a lower --threshold."
            )
        student = fit(run, f"Round {number}", start, lesson, spec.kind, settings.epochs)
        head = weakened(student, start, choice.strength)

    head.prototypes = torch.zeros_like(head.prototypes)
    if teacher and isinstance(teacher.head, Head):
        head.prototypes[: len(teacher.head.prototypes)] = teacher.head.prototypes
    spec = spec.changed(temperature=choice.temperature, familiar=choice.familiar)
    facts = {"labelled": len(known), "unlabelled": len(unknown), "model_labelled": len(chosen.rows)}
    sheet = _sheet(job, chosen._replace(rows=unknown[chosen.rows]))
    return Trained(
        base.remade(base.spec.changed(head=spec), head), choice, facts, {PSEUDO_LABELS: sheet}
    )


def _sheet(job: Job, chosen: PseudoLabels) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(("recording", "start", "end", "label", "confidence", "source"))
    for row, target, confidence in sorted(zip(*(x.tolist() for x in chosen), strict=True)):
        sample = job.samples[row]
        name, *span_s = job.origins.get(sample) or (str(sample.path),)
        times = [f"{t:.3f}" for t in span_s] or ["", ""]
        label = as_cell(job.base.spec.labels[target])
        writer.writerow((as_cell(name), *times, label, f"{confidence:.4f}", "model-labelled"))
    return text.getvalue().encode()
