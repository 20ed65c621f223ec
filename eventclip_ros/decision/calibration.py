"""From logits to confidences that leave room for "none of these"."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eventclip_ros.spec.model import Calibration

Floats = NDArray[np.float64]

_FAMILIARITY_WIDTH = 0.015


def softmax(logits: ArrayLike) -> Floats:
    values = np.asarray(logits, np.float64)
    odds = np.exp(values - values.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def sigmoid(values: ArrayLike) -> Floats:
    return np.exp(-np.logaddexp(0, -np.asarray(values, np.float64)))


def zero_shot_confidences(
    logits: ArrayLike, match: ArrayLike, background: ArrayLike, calibration: Calibration
) -> Floats:
    """Each label's share [..., K] of the chance that any label is right.

    A softmax always names something. Whether it should is told by `match`, the best label's scaled
    cosine, and by how far that stands above `background`, the log-sum-exp of those of other things.
    """
    evidence = np.asarray(match) - calibration.background_weight * np.asarray(background)
    known = sigmoid(calibration.slope * (evidence - calibration.offset))
    return known[..., None] * softmax(np.asarray(logits) / calibration.temperature)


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
