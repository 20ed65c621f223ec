"""The second stage: a window in, scores out."""

from collections import deque

import numpy as np

from eventclip_ros.decision.scores import MAX_RESULTS, Scores, rank
from eventclip_ros.frames.render import Planes
from eventclip_ros.models.cache import Features
from eventclip_ros.models.model import Model
from eventclip_ros.pipeline.window import Window


class Recognizer:
    """Scores each window together with those just before it."""

    def __init__(self, model: Model, *, history_s: float, cache: bool = False) -> None:
        """`cache` keeps features on disk, for a recording that may be replayed again."""
        self._cache = cache
        self._frame: Planes | None = None
        self.model = model
        self._history_us = history_s * 1e6
        self._recent: deque[tuple[Window, Features]] = deque(maxlen=model.spec.framing.max_windows)

    def recognize(self, window: Window) -> Scores | None:
        """None for a window that was rendered for another model."""
        if window.framing != self.model.spec.framing.hash:
            return None
        if self._recent and np.array_equal(self._recent[-1][0].planes, window.planes):
            features = self._recent[-1][1]
        elif self._cache:
            self._frame, features = None, self.model.features([window.planes], cache=True)[0]
        else:
            frames = self.model.frames([window.planes])
            self._frame = frames[0]
            features = self.model.encoder.encode([window.planes], frames=frames)[0]
        self._recent.append((window, features))
        while not self._belongs(self._recent[0][0], window):
            self._recent.popleft()
        confidences = self.model.confidences(np.stack([features for _, features in self._recent]))
        ranking = rank(self.model.spec.labels, confidences, MAX_RESULTS)
        return Scores(window.stamp_ns, window.frame_id, ranking)

    def frame(self) -> Planes:
        """What the backbone saw of the last window."""
        return (
            self.model.frames([self._recent[-1][0].planes])[0]
            if self._frame is None
            else self._frame
        )

    def _belongs(self, old: Window, new: Window) -> bool:
        return old.epoch == new.epoch and new.t_last_us - old.t_last_us <= self._history_us
