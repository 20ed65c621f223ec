"""What the recent windows of one scene add up to."""

from collections import deque
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import cosine_similarity

from eventclip_ros.models.features import Features
from eventclip_ros.pipeline.window import Window
from eventclip_ros.spec.model import ModelSpec

_MOST_LOOKS = 4
_LEAST_HISTORY_US = 250_000
# Below the cosine that different things seldom reach, by this much, a view shows something else.
_OTHER_THING = 0.03
# An object turns while the model rests, so a longer gap allows this much more for each second.
_PER_SECOND, _USUAL_GAP_S = 0.1, 0.4


class _Seen(NamedTuple):
    window: Window
    features: Features
    new_events: float


class Evidence:
    """Windows overlap, so each counts by its new events. A window's worth of them is one look."""

    def __init__(self, spec: ModelSpec, history_s: float | None) -> None:
        """With `history_s`, the windows of that time count alike instead, each as a look."""
        self._spec, self._history_s = spec, history_s
        self._seen: deque[_Seen] = deque()

    def clear(self) -> None:
        self._seen.clear()

    def add(self, window: Window, features: Features) -> Features:
        """The features [looks] of the scene so far."""
        seen, most = self._seen, self._spec.framing.max_windows
        span_us = window.t_last_us - window.t_first_us + 1
        if seen and not self._continues(window, features):
            seen.clear()
        new_share = min((window.t_last_us - seen[-1].window.t_last_us) / span_us, 1) if seen else 1
        seen.append(_Seen(window, features, max(window.events * new_share, 1)))
        history_us = max(min(most, _MOST_LOOKS) * span_us, _LEAST_HISTORY_US)
        if self._history_s is not None:
            history_us = round(1e6 * self._history_s)
        while window.t_last_us - seen[0].window.t_last_us > history_us:
            seen.popleft()
        if self._history_s is not None:
            return Features.stack([each.features for each in seen][-most:])
        edges = np.cumsum([0, *(each.new_events for each in seen)])
        looks = int(np.clip(edges[-1] / max(window.events, 1) + 0.25, 1, min(most, _MOST_LOOKS)))
        # How much of each window lies in each of the equal parts.
        within = np.clip(edges * looks / edges[-1] - np.arange(looks)[:, None], 0, 1)
        weights = torch.tensor(np.diff(within), dtype=torch.float32)
        return Features.stack([each.features for each in seen]).map(lambda x: weights @ x)

    def _continues(self, window: Window, features: Features) -> bool:
        last = self._seen[-1].window
        if (last.epoch, last.scene) != (window.epoch, window.scene):
            return False
        alike = [each for each in self._seen if each.window.view.kind == window.view.kind]
        if self._history_s is not None or not alike:
            return True
        cosine = cosine_similarity(alike[-1].features.embedding, features.embedding, dim=0)
        gap_s = (window.t_last_us - alike[-1].window.t_last_us) / 1e6
        slack = _OTHER_THING + _PER_SECOND * min(max(gap_s - _USUAL_GAP_S, 0), 1)
        return float(cosine) > self._spec.calibration.familiar - slack
