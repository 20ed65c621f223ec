"""One answer from events and RGB, each weighted by how far it can be trusted at that moment."""

import numpy as np

from eventclip_ros.decision.calibration import Floats, softmax

# Where both are sure, a photograph is right more often.
_RGB_PRIOR = 2.0
_SHARPNESS = 1.0


def fuse(events: Floats | None, rgb: Floats | None) -> Floats:
    """From each one's confidences [K], if it is there.

    The trust in each is its own chance that any label is right, which a dark, noisy or smeared
    picture loses. For the zero-shot head, this is a weighted mean of the embeddings' logits.
    """
    if events is None or rgb is None:
        alone = rgb if events is None else events
        assert alone is not None
        return alone
    both = np.stack([events, rgb]).clip(1e-300)
    known = both.sum(1)
    weights = softmax(_SHARPNESS * np.log(known) + np.log([1, _RGB_PRIOR]))
    return (weights @ known) * softmax(weights @ np.log(both))
