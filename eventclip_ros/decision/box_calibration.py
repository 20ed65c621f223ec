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
    unnamed=Weights(logit=0.68, share=0.97, thing=-0.0, size=1.11, offset=3.56),
    named=Weights(logit=0.59, share=0.81, thing=0.21, size=0.43, offset=4.19),
    margin=0.27,
    any_object=Weights(logit=0, share=0, thing=0.77, size=0.92, offset=0.95),
)
TRACKED = BoxCalibration(
    unnamed=Weights(logit=0.88, share=0.34, thing=0.12, size=1.54, offset=2.54),
    named=Weights(logit=1.07, share=-0.47, thing=-0.05, size=0.89, offset=2.81),
    margin=0.75,
    any_object=Weights(logit=0, share=0, thing=0.92, size=1.25, offset=1.48),
)
"""For a stream, in which an object is named several times, and the classifier errs less."""
RGB = BoxCalibration(
    unnamed=Weights(logit=1.09, share=0.74, thing=-0.04, size=0.67, offset=3.65),
    named=Weights(logit=1.05, share=0.55, thing=0.15, size=0.19, offset=3.52),
    margin=0.21,
    any_object=Weights(logit=0, share=0, thing=0.97, size=0.39, offset=1.1),
)
