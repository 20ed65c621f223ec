"""Exponential smoothing of confidences, by the windows' stamps."""

import math

from eventclip_ros.decision.scores import Ranking, Scores


class Smoother:
    """Forgets at the same pace whatever the rate of results."""

    def __init__(self, time_constant_s: float) -> None:
        self._time_constant_s = time_constant_s
        self._stamp_ns: int | None = None
        self.ranking: Ranking = ()

    def update(self, scores: Scores) -> Ranking:
        keep = 0.0
        # A stamp from the past means that a bag has looped, so nothing is kept.
        if (
            self._time_constant_s
            and self._stamp_ns is not None
            and scores.stamp_ns >= self._stamp_ns
        ):
            keep = math.exp((self._stamp_ns - scores.stamp_ns) / 1e9 / self._time_constant_s)
        before = dict(self.ranking)
        mixed = [
            (label, keep * before.get(label, 0.0) + (1 - keep) * confidence)
            for label, confidence in scores.ranking
        ]
        self._stamp_ns = scores.stamp_ns
        self.ranking = tuple(sorted(mixed, key=lambda result: -result[1]))
        return self.ranking
