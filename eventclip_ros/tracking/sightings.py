"""What the detector and the classifier say of boxes, and the confidences that follow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eventclip_ros.decision.calibration import Floats, sigmoid
from eventclip_ros.tracking.boxes import Boxes

NEVER = -30.0
UNNAMED, NAMED, ANY_OBJECT = range(3)
# An object of no likely label is named after the others.
_ANY_OBJECT_COST = 1.0
# A box that the classifier knows for a trained class needs little of the detector.
_TRAINED_BONUS = 2.0


class Sightings(NamedTuple):
    """N boxes in one picture."""

    boxes: Boxes
    odds: Floats
    """Log-odds [N, 3, K]: by the detector alone, to add a naming to, and for any object."""
    looks: Floats
    """Directions [N, D] that tell one object from another."""


class Naming(NamedTuple):
    """What the classifier says of one crop."""

    odds: Floats
    """[K], to add to the detector's."""
    trained: Floats | None
    """The confidences of the first labels, if those were trained."""


def label_odds(odds: Floats, namings: Sequence[Naming]) -> Floats:
    """[K], for one object."""
    return odds[NAMED] + np.mean([own.odds for own in namings], 0) if namings else odds[UNNAMED]


def confidences(odds: Floats, namings: Sequence[Naming]) -> Floats:
    """Each label has its own, so they need not add up to 1."""
    chances = sigmoid(label_odds(odds, namings))
    if known := [own.trained for own in namings if own.trained is not None]:
        trained = np.mean(known, 0) * sigmoid(odds[ANY_OBJECT, 0] + _TRAINED_BONUS)
        chances *= 1 - trained.sum()
        chances[: len(trained)] += trained
    return chances


def promise(odds: Floats) -> Floats:
    """How well boxes [..., 3, K] deserve the classifier's time."""
    return np.logaddexp(odds[..., UNNAMED, :].max(-1), odds[..., ANY_OBJECT, 0] - _ANY_OBJECT_COST)
