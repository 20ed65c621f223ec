"""When the model need not run, since its last answer still holds."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.decision.hysteresis import StableLabel
from eventclip_ros.decision.scores import Ranking, Scores
from eventclip_ros.decision.smoother import Smoother
from eventclip_ros.pipeline.window import Window
from eventclip_ros.spec.settings import LabelSettings
from eventclip_ros.tracking.boxes import as_boxes, overlaps

_CELLS = 8
_SAME_ACTIVITY, _SAME_REGION = 0.7, 0.6
# The share of a window's time that must be new, and the least time, before the model runs again:
# where a label is within reach, where the answer is open, and where it is settled.
_CLOSE, _OPEN, _SETTLED = (0.12, 0), (0.25, 0), (0.6, 1_000_000)
_SETTLING = 3
_USUAL = LabelSettings()
# Shares of the threshold: within reach of a label, and far from one.
_NEAR, _FAR = 0.85, 0.6
_STEADY = 0.1


class _Run(NamedTuple):
    window: Window
    activity: NDArray[np.float64]


class Pacer:
    """The model runs on each new scene, at once to confirm a label, and seldom after that."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._last: _Run | None = None
        self._bests: deque[tuple[str, float]] = deque(maxlen=_SETTLING)
        """Each with its confidence, as a share of the threshold."""
        self._begin_scene()

    def clear(self) -> None:
        self._last = None

    def is_same_scene(self, window: Window) -> bool:
        """Whether the newest events lie as they did when the model last ran."""
        if not (last := self._last):
            return False
        regions = (as_boxes(own.view.region) for own in (last.window, window))
        return (
            (last.window.epoch, last.window.scene) == (window.epoch, window.scene)
            and overlaps(*regions).item() > _SAME_REGION
            and float(last.activity @ _activity(window)) > _SAME_ACTIVITY
        )

    def is_due(self, window: Window) -> bool:
        if not (self._last and self.is_same_scene(window)):
            return True
        labels, shares = zip(*self._bests, strict=True)
        if shares[-1] >= 1 and self._stable.label != labels[-1]:
            return True
        if shares[-1] >= _NEAR and self._stable.label != labels[-1]:
            share, least_us = _CLOSE
        else:
            sure = min(shares) >= 1 and len(set(labels)) == 1
            clear = sure or (np.ptp(shares) < _STEADY and shares[-1] < _FAR)
            share, least_us = _SETTLED if clear and len(shares) == _SETTLING else _OPEN
        # A small object has two views, which take turns and err differently.
        if window.view.kind == self._last.window.view.kind in ("near", "far"):
            share, least_us = 1.5 * share, least_us * 3 // 2
        since_us = window.t_last_us - self._last.window.t_last_us
        return since_us >= max(share * (window.t_last_us - window.t_first_us), least_us)

    def hear(self, window: Window, ranking: Ranking) -> None:
        """The model has run."""
        last = self._last.window if self._last else None
        if not last or (last.epoch, last.scene) != (window.epoch, window.scene):
            self._begin_scene()
        self._last, (label, confidence) = _Run(window, _activity(window)), ranking[0]
        self._bests.append((label, confidence / self._threshold))

    def hear_scores(self, scores: Scores) -> None:
        """Also the repeated ones."""
        smoothed, limits = self._smoother.update(scores), _USUAL.thresholds(self._threshold)
        self._stable.update(smoothed, *limits, is_new=not scores.repeated)

    def _begin_scene(self) -> None:
        self._bests.clear()
        # As a label publisher with default settings has them.
        self._smoother, self._stable = (
            Smoother(_USUAL.smoothing_s),
            StableLabel(_USUAL.confirmations),
        )


def _activity(window: Window) -> NDArray[np.float64]:
    """Of unit length: how the last quarter of the events is spread over a coarse grid."""
    planes = window.view.planes[-2:]
    grid = np.abs(planes.astype(np.int16) - 128).sum(0, np.float64)
    for axis, side in enumerate(grid.shape):
        grid = np.add.reduceat(grid, np.arange(_CELLS) * side // _CELLS, axis)
    return grid.ravel() / max(float(np.linalg.norm(grid)), 1e-9)
