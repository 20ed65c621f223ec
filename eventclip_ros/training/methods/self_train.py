"""EventCLIP's learning without labels (sections 3.4 and 4.6): the model labels its own examples."""

import csv
import io
from typing import NamedTuple

import torch
from torch import Tensor

from eventclip_ros.models.heads.head import Head
from eventclip_ros.recordings.delimited import as_cell
from eventclip_ros.support.errors import ModelError
from eventclip_ros.training.data.examples import Examples
from eventclip_ros.training.engine.fitting import ADAPTERS, fresh_head, weakened
from eventclip_ros.training.engine.job import Job, Trained
from eventclip_ros.training.engine.validation import Choice
from eventclip_ros.training.methods.adapters import adapter_spec, encode_for, train_on

PSEUDO_LABELS = "pseudo_labels.csv"
_NEVER = 2.0  # As a cosine.
_THRESHOLD_OF_TWO = 0.8
_STUDENTS_VIEWS = [0, 1, 2, 3, 4, 4, 4, 4]  # The four versions, and as much of the faint one.
_LEAST_LABELS = 5
_EVEN_SHARE = 0.85
_BALANCE = 0.95
_MOST_BIAS = 4.0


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


def balancing_bias(logits: Tensor) -> Tensor:
    """What to add to logits [N, K] so that no label is starved for the way it is worded.

    It is zeros unless the labels already come up about equally often. A robot that mostly sees one
    thing must not be made to share that among all.
    """
    bias, count = torch.zeros(logits.shape[1]), logits.shape[1]
    shares = logits.softmax(1).mean(0)
    if count >= _LEAST_LABELS and torch.special.entr(shares).sum().exp() >= _EVEN_SHARE * count:
        for _ in range(30):
            excess = (count * (logits + bias).softmax(1).mean(0) + 0.02).log()
            bias = (_BALANCE * (bias - excess)).clamp(-_MOST_BIAS, _MOST_BIAS)
    return bias


def self_train(job: Job) -> Trained:
    """Each round's student labels for the next. Samples with a label keep it.

    The head only chooses among the labels. Whether any is right stays with the text and the true
    labels, since a model that vouched for its own guesses would name all that it often saw.
    """
    settings, run = job.settings, job.run
    base, examples = encode_for(job, settings.adapter, all_flips=True)
    spec = adapter_spec(settings.adapter, examples, len(base.spec.labels)).changed(
        method=settings.method
    )
    fitting = ADAPTERS[settings.adapter]
    (known,), (unknown,) = torch.where(examples.targets >= 0), torch.where(examples.targets < 0)
    pool, labelled = examples.subset(unknown), examples.subset(known)
    with run.seeded("start"):
        head = start = fresh_head(base, spec)
    start.bias -= balancing_bias(_versions(start, pool).mean(1))
    choice = Choice(fitting.default_strength, base.spec.calibration.temperature, _NEVER)

    def learn(what: str, own: Examples) -> Head:
        return weakened(fitting.fit(run, what, start, own, settings.epochs), start, choice.strength)

    if len(known):
        taught = train_on(base, labelled, settings.adapter, run, settings.epochs).choice
        choice = choice._replace(
            strength=max(taught.strength, choice.strength), familiar=taught.familiar
        )
        head = learn("Teacher", labelled)
    prototypes = head.prototypes

    threshold = settings.threshold or _THRESHOLD_OF_TWO * (2 / spec.labels) ** 0.5
    for number in range(1, settings.rounds + 1):
        chances = (_versions(head, pool) / choice.temperature).softmax(-1)
        chosen = select(chances, threshold, settings.top_k)
        rows, targets = (
            torch.cat([known, unknown[chosen.rows]]),
            torch.cat([labelled.targets, chosen.targets]),
        )
        if len(targets.unique()) < 2:
            raise ModelError(
                "the model is sure of fewer than two labels in these recordings.\n"
                "Give recordings of more of the labels, or a lower --threshold."
            )
        # The teacher is sure of clear recordings alone, and the errors lie among the faint ones.
        chosen_views = rows[:, None], _STUDENTS_VIEWS
        features, windows = examples.features[chosen_views], examples.windows[chosen_views]
        head = learn(f"Round {number}", Examples(features, windows, targets))

    head.prototypes = prototypes
    spec = spec.changed(temperature=choice.temperature, familiar=choice.familiar)
    facts = {"labelled": len(known), "unlabelled": len(unknown), "model_labelled": len(chosen.rows)}
    notes = {PSEUDO_LABELS: _sheet(job, chosen._replace(rows=unknown[chosen.rows]))}
    return Trained(base.remade(base.spec.changed(head=spec), head), choice, facts, notes)


def _versions(head: Head, examples: Examples) -> Tensor:
    """Logits [N, 4, K]."""
    return torch.stack([examples.apply(head, view) for view in range(4)], 1)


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
