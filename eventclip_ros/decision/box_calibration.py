"""From what the detector and the classifier say of a box to each label's own confidence."""

from typing import NamedTuple

import numpy as np

from eventclip_ros.decision.calibration import Floats

_MARGINS = (-9.0, 3.0)


class Cues(NamedTuple):
    """What the detector says of N boxes."""

    logits: Floats
    """[N, K]"""
    thing: Floats
    """The best logit [N] among the background's things. It tells an object from a part of one."""
    background: Floats
    """The log-sum-exp [N] of those."""
    sides: Floats
    """The boxes' mean sides [N], as shares of the view's."""


class Weights(NamedTuple):
    """Of a logistic regression."""

    logit: float
    share: float
    thing: float
    size: float
    offset: float

    def odds(self, cues: Cues) -> Floats:
        """Log-odds [N, K]."""
        shares = cues.logits - np.logaddexp(cues.logits, cues.background[:, None])
        own = self.thing * cues.thing + self.size * np.log(cues.sides.clip(0.02, 0.4) / 0.4)
        return self.logit * cues.logits + self.share * shares + own[:, None] + self.offset


class BoxCalibration(NamedTuple):
    """benchmarks/calibrate_boxes.py fits these."""

    unnamed: Weights
    named: Weights
    """For a box that the classifier has seen, whose word then counts for most."""
    margin: float
    any_object: Weights

    def by_classifier(self, margins: Floats) -> Floats:
        """What a crop adds to `named`, from each label's lead over the background."""
        return self.margin * margins.clip(*_MARGINS)


EVENTS = BoxCalibration(
    unnamed=Weights(1.0, 0.3, 0.0, 0.5, 1.0),
    named=Weights(0.5, 0.0, 0.5, 0.5, 2.0),
    margin=0.6,
    any_object=Weights(0.0, 0.0, 1.0, 0.5, 1.0),
)
RGB = EVENTS
