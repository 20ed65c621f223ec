"""Fits what counts as a trained class against other things, and measures how well that holds."""

import dataclasses
from typing import Any

import numpy as np
import torch
from torch import Tensor

from eventclip_ros.datasets.samples import Sample
from eventclip_ros.frames.render import renderer_for
from eventclip_ros.models.encoders.frames import TOWER
from eventclip_ros.models.heads.familiarity import FAMILIARITY_FILE, Familiarity, Space
from eventclip_ros.models.heads.head import direction_of
from eventclip_ros.models.heads.scorers import embeddings_of
from eventclip_ros.models.model import Model
from eventclip_ros.support.subsampling import middles
from eventclip_ros.training import references
from eventclip_ros.training.data.augment import flipped
from eventclip_ros.training.data.examples import cut_of, takes_of
from eventclip_ros.training.engine.job import Job, Trained

_MOST_OF_A_CLASS = 40
_FILMED_REFERENCES = 24
# A class with one example is taken to vary as a turning object does.
_LONE_COSINE = 0.9
# The nearest of the other classes are the head's to tell apart, so not all of them count.
_OTHERS_QUANTILE = 0.75
_NONE, _NEVER = -1, 2.0


@dataclasses.dataclass(frozen=True)
class _Seen:
    """Directions [N, D], each one's class or `_NONE`, a number for its take, and if it has one."""

    directions: Tensor
    targets: Tensor
    takes: Tensor
    taught: Tensor

    def __getitem__(self, which: Tensor) -> "_Seen":
        return _Seen(
            self.directions[which], self.targets[which], self.takes[which], self.taught[which]
        )


def with_familiarity(trained: Trained, job: Job) -> Trained:
    """Only recordings with a true label vouch for a class."""
    model = trained.model
    assert model.spec.head is not None
    count = model.spec.head.labels
    shapes, seen = _references(model), _encode(model, job)
    space = Space.of(shapes)
    parts = {**model.parts, FAMILIARITY_FILE: _fit(space, shapes, seen, count).to_bytes()}
    facts = trained.facts | _measure(space, shapes, seen, count, model.spec.threshold)
    return trained._replace(model=model.remade(model.spec, model.head, parts), facts=facts)


def _references(model: Model) -> Tensor:
    if reconstruction := model.reconstruction:
        backbone = (
            model.backbone.tuned(model.parts[TOWER]) if TOWER in model.parts else model.backbone
        )
        return embeddings_of(backbone, [*reconstruction.scene_frames, *reconstruction.shape_frames])
    renderer = renderer_for(model.spec.framing)
    films = (references.film(seed) for seed in range(_FILMED_REFERENCES))
    return model.features(
        [renderer.views(own, references.SENSOR)[0] for own in films], cache=True
    ).embedding


def _encode(model: Model, job: Job) -> _Seen:
    labels = model.spec.trained_labels
    by_label = [[s for s in job.samples if s.label == label] for label in labels]
    chosen = [(k, s) for k, own in enumerate(by_label) for s in middles(own, _MOST_OF_A_CLASS)]
    chosen += [(_NONE, sample) for sample in job.negatives]

    def direction(sample: Sample) -> Tensor:
        cut, framing = cut_of(sample, model, job.options), model.spec.framing
        # A take shows one side of an object. Its mirror image is much like another.
        views = cut.views(framing) + (flipped(cut, 1).views(framing) if sample.take else [])
        return direction_of(model.features(views, cache=True).embedding)

    directions = job.run.each("Comparing", [sample for _, sample in chosen], direction)
    width = model.by_text.events.text.shape[1]
    return _Seen(
        torch.stack(directions) if chosen else torch.empty(0, width),
        torch.tensor([target for target, _ in chosen], dtype=torch.long),
        takes_of([sample for _, sample in chosen]),
        torch.tensor([bool(sample.take) for _, sample in chosen], dtype=torch.bool),
    )


def _fit(space: Space, shapes: Tensor, seen: _Seen, count: int) -> Familiarity:
    places = space.place(seen.directions)
    known_other = torch.cat(
        [space.place(direction_of(shapes[:, None])), places[seen.targets == _NONE]]
    )
    centres = torch.zeros(count, shapes.shape[1])
    others, own = torch.full([count], _NEVER), torch.full([count], _LONE_COSINE)
    for k in seen.targets[seen.targets != _NONE].unique():
        mine = seen.directions[seen.targets == k]
        centres[k] = centre = space.place(direction_of(mine))
        others[k] = (known_other @ centre).max()
        if len(rest := places[(seen.targets != k) & (seen.targets != _NONE)]):
            others[k] = others[k].maximum((rest @ centre).quantile(_OTHERS_QUANTILE))
        if seen.taught[
            seen.targets == k
        ].all():  # One object, whose few views overstate its spread.
            own[k] = 1.0
        elif len(mine) > 1:  # Each against the centre of the others.
            without = space.place(direction_of((mine.sum(0) - mine)[:, None]))
            own[k] = (space.place(mine) * without).sum(1).median()
    return Familiarity.between(space, centres, others, own)


def _measure(
    space: Space, shapes: Tensor, seen: _Seen, count: int, threshold: float
) -> dict[str, Any]:
    """Each figure is of takes that the fit behind it never saw, or None if there are no such."""

    def chances(held: Tensor) -> np.ndarray:
        return (
            _fit(space, shapes, seen[~held], count).chances(seen.directions[held, None])
            >= threshold
        )

    found: list[bool] = []
    claimed: list[bool] = []
    for fold in range(3):
        held = (seen.takes % 3 == fold) & (seen.targets != _NONE)
        held &= torch.isin(seen.targets, seen.targets[~held])
        found += chances(held)[np.arange(int(held.sum())), seen.targets[held].numpy()].tolist()
        # Whole classes, and whole takes of no class, stand in for things that were never taught.
        held = torch.where(seen.targets == _NONE, seen.takes, seen.targets) % 3 == fold
        if (seen.targets[~held] != _NONE).any():
            claimed += chances(held).max(1).tolist()
    shares = (float(np.mean(hits)) if hits else None for hits in (found, claimed))
    return dict(zip(("held_out_familiar", "others_claimed"), shares, strict=True))
