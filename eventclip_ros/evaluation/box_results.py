"""Boxes against the true ones: hits, misses and false boxes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from eventclip_ros.frames.view import Planes
from eventclip_ros.spec.labels import as_words
from eventclip_ros.spec.sensor import Box
from eventclip_ros.spec.tracks import Track
from eventclip_ros.support.subsampling import Reservoir
from eventclip_ros.tracking.boxes import areas, as_boxes, intersections, overlaps

_LEAST_OVERLAP = 0.5
_PICTURES = 48


class Compared(NamedTuple):
    """One picture's boxes. `view` is the part of the sensor that it shows."""

    name: str
    frame: Planes | None
    view: Box
    hits: list[Track]
    false: list[Track]
    missed: list[Track]


@dataclass
class BoxResults:
    """Of the pictures, only some are kept, evenly spread."""

    threshold: float
    figures: dict[str, float | None] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    pictures: Reservoir[Compared] = field(default_factory=lambda: Reservoir(_PICTURES))

    def add(self, compared: Compared) -> None:
        self.counts.update(
            hits=len(compared.hits), misses=len(compared.missed), false_boxes=len(compared.false)
        )
        self.pictures.offer(lambda: compared)

    def summary(self) -> dict[str, Any]:
        return {**self.figures, **self.counts, "threshold": self.threshold}


def matching(found: Sequence[Track], truths: Sequence[Track]) -> NDArray[np.bool_]:
    """[found, truths]: which have one label, and an IoU of 0.5."""
    close = overlaps(*(as_boxes([own.box for own in side]) for side in (found, truths)))
    return _same_label(found, truths) & (close >= _LEAST_OVERLAP)


def compare(
    found: Sequence[Track], truths: Sequence[Track], crowds: Sequence[Track] = ()
) -> tuple[list[Track], list[Track], list[Track]]:
    """The hits, the false boxes and the misses. A box in a crowd of its label is none of these."""
    matches = matching(found, truths)
    pairs = {
        n: m for n, m in zip(*linear_sum_assignment(matches, True), strict=True) if matches[n, m]
    }
    boxes = as_boxes([own.box for own in found])
    within = (
        intersections(boxes, as_boxes([own.box for own in crowds]))
        >= _LEAST_OVERLAP * areas(boxes)[:, None]
    )
    crowded = np.asarray((within & _same_label(found, crowds)).any(1))
    return (
        [found[n] for n in pairs],
        [own for n, own in enumerate(found) if n not in pairs and not crowded[n]],
        [own for m, own in enumerate(truths) if m not in pairs.values()],
    )


def _same_label(first: Sequence[Track], second: Sequence[Track]) -> NDArray[np.bool_]:
    same = [as_words(a.label) == as_words(b.label) for a in first for b in second]
    return np.array(same, bool).reshape(len(first), len(second))
