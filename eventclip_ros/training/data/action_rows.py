"""A labelled set's actions as rows for a probe, and how they are best cut."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from eventclip_ros.datasets.samples import Sample
from eventclip_ros.events.events import Events
from eventclip_ros.models.action.descriptor import descriptor_parts
from eventclip_ros.pipeline.actions import ActionSlicer, meant
from eventclip_ros.pipeline.sample import clean_parts
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.progress import tracked
from eventclip_ros.training.data.action_views import mirrored, step_view
from eventclip_ros.training.engine.job import Job
from eventclip_ros.training.methods.action_judge import Rows

_MOST_ROWS, _MOST_VIEWS = 1500, 8
# Below this share of its recording's strongest action, a burst is mere fidgeting.
_IDLE, _MOST_IDLE = 0.25, 2


class Found(NamedTuple):
    """One recording's actions: those that its label is for, and idle ones."""

    sensor: Sensor
    meant: list[Events]
    idle: list[Events]


def find_actions(job: Job, sample: Sample, framing: Framing) -> Found:
    assert framing.clip
    sensor, parts = clean_parts(sample.open(job.options), framing)
    actions = ActionSlicer(framing.clip, framing.max_windows, sensor).strongest(
        parts, framing.max_windows
    )
    weak = [own.events for own in actions if own.strength < _IDLE * actions[0].strength]
    return Found(
        sensor,
        meant(actions) or [Events.empty()],
        weak[:_MOST_IDLE] if framing.clip.cut == "actor" else [],
    )


def descriptor_rows(
    job: Job, which: Sequence[int], targets: Tensor, framing: Framing, *, augment: bool
) -> tuple[Rows, Tensor]:
    """Also which rows are mirrored. That changes some labels, so the caller must try it."""
    views = min(max(_MOST_ROWS // (2 * len(which)), 2), _MOST_VIEWS) if augment else 1
    random, nothing = np.random.default_rng(job.run.seed), int(targets.max()) + 1
    parts, facts = [], []
    for row in tracked("Finding the actions", which, shown=job.run.world.is_main):
        found, own = find_actions(job, job.samples[row], framing), []
        clips = [(e, int(targets[row]), views) for e in found.meant] + [
            (e, nothing, 1) for e in found.idle
        ]
        for events, target, count in clips:
            for n in range(count):
                own.append(step_view(events, found.sensor, random if n else None))
                facts.append((target, row, not n, False))
                if augment:
                    own.append(mirrored(own[-1]))
                    facts.append((target, row, False, True))
        parts.append(descriptor_parts(own))
    row_targets, recordings, is_plain, is_mirrored = (
        torch.tensor(own) for own in zip(*facts, strict=True)
    )
    return Rows(
        [torch.cat(own) for own in zip(*parts, strict=True)], row_targets, recordings, is_plain
    ), is_mirrored
