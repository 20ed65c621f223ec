"""A label that is harder to gain than to keep."""

from eventclip_ros.decision.scores import Ranking
from eventclip_ros.spec.settings import LabelSettings


class StableLabel:
    """Follows the best label without flickering at a threshold."""

    def __init__(self, settings: LabelSettings, models_threshold: float) -> None:
        self._settings = settings
        self._enter, self._exit = settings.thresholds(models_threshold)
        self._leader = ""
        self._lead = 0
        self.label = ""

    def update(self, ranking: Ranking) -> str:
        best, confidence = ranking[0] if ranking else ("", 0.0)
        leader = best if confidence >= self._enter else ""
        self._lead = self._lead + 1 if leader == self._leader else 1
        self._leader = leader
        if leader and self._lead >= self._settings.confirmations:
            self.label = leader
        elif best != self.label or confidence < self._exit:
            # An overtaken label goes at once: `classification` must not contradict `label`.
            self.label = ""
        return self.label
