"""One answer from events and RGB, each weighted by how far it can be trusted at that moment."""

import numpy as np

from eventclip_ros.decision.calibration import Floats, softmax

# Chosen on `objects/train`, with RGB from clear to black. Events do not fail in the dark, so they
# keep some trust even where they are unsure, and a hopeless picture gets none at all.
_RGB_TRUST = 1.2
_LEAST_EVENT_TRUST = 0.5
_HOPELESS = 0.3


def fuse(events: Floats | None, rgb: Floats | None) -> Floats:
    """From each one's confidences [..., K], if it is there.

    The trust in each follows its own chance that any label is right, which a dark, noisy or smeared
    picture loses. For the zero-shot head, the shares are those of a weighted sum of the embeddings'
    logits.
    """
    if events is None or rgb is None:
        alone = rgb if events is None else events
        assert alone is not None
        return alone
    both = np.stack([events, rgb]).clip(1e-300)
    known = both.sum(-1, keepdims=True)
    trust = np.stack([known[0].clip(_LEAST_EVENT_TRUST), _RGB_TRUST * known[1] ** 2])
    shares = softmax((trust * np.log(both)).sum(0) / trust.sum(0))
    fused = (known**3).sum(0) / (known**2).sum(0).clip(1e-300) * shares
    return np.where(known[1] < _HOPELESS, events, fused)
