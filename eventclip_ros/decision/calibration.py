"""From logits to confidences that leave room for "none of these"."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eventclip_ros.spec.model import Calibration

Floats = NDArray[np.float64]
_FAMILIARITY_WIDTH = 0.015
# A catch-all label also takes what the background names beat all labels on by this many logits.
_CATCH_ALL_MARGIN = 7.0


class Match(NamedTuple):
    """What tells whether the best label is right, for each object."""

    best: ArrayLike
    """That label's logit."""
    background: ArrayLike
    """The log-sum-exp of the logits of other things."""
    vagueness: ArrayLike = 0.0
    """How like the references the frames are. Even the right label matches such a frame weakly."""
    looks: ArrayLike = 1
    """How many views the logits are the mean of."""


def softmax(logits: ArrayLike) -> Floats:
    values = np.asarray(logits, np.float64)
    odds = np.exp(values - values.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def sigmoid(values: ArrayLike) -> Floats:
    return np.exp(-np.logaddexp(0, -np.asarray(values, np.float64)))


def zero_shot_confidences(logits: ArrayLike, match: Match, calibration: Calibration) -> Floats:
    """Each label's share [..., K] of the chance that any is right. A softmax always names one."""
    best, background, vagueness, looks = map(np.asarray, match)
    evidence = best - calibration.background_weight * background - calibration.offset
    odds = calibration.slope * evidence + calibration.vagueness_weight * vagueness
    if calibration.lead_offset is not None:  # A clear frame may match every text weakly.
        odds = np.maximum(odds, calibration.slope * (best - background + calibration.lead_offset))
    known = sigmoid(odds - calibration.doubt / looks)
    return known[..., None] * softmax(np.asarray(logits) / calibration.temperature)


def exhaustive_confidences(
    logits: ArrayLike, catch_all: int, background: ArrayLike, calibration: Calibration
) -> Floats:
    """For a vocabulary with a label for all else, so that one label is always right."""
    values = np.asarray(logits, np.float64).copy()
    rest = np.asarray(background) - _CATCH_ALL_MARGIN
    values[..., catch_all] = np.logaddexp(values[..., catch_all], rest)
    return softmax(values / calibration.temperature)


def sharpened(confidences: Floats, power: float) -> Floats:
    """With the same sum, of which a label loses a share only to a rival that is nearly as good."""
    return confidences.sum(-1, keepdims=True) * softmax(power * np.log(confidences.clip(1e-300)))


def familiarity(similarity: ArrayLike, familiar: float) -> Floats:
    """The chance that a sample is of a trained class, from its cosine with the nearest one."""
    return sigmoid((np.asarray(similarity) - familiar) / _FAMILIARITY_WIDTH)


def with_trained(zero_shot: Floats, trained: Floats, familiar: ArrayLike) -> Floats:
    """Confidences [..., K] where the first labels have a head, whose softmax is `trained`.

    A familiar sample goes to the head, whatever its name suggests. For any other, the text decides
    between the trained labels as a whole, the remaining labels, and none.
    """
    count, familiar = trained.shape[-1], np.asarray(familiar)[..., None]
    by_text = (1 - familiar) * zero_shot
    share = familiar + by_text[..., :count].sum(-1, keepdims=True)
    return np.concatenate([share * trained, by_text[..., count:]], -1)
