"""A label that is harder to gain than to keep."""

from eventclip_ros.decision.scores import Ranking


class StableLabel:
    """Follows the best label without flickering at a threshold."""

    def __init__(self, confirmations: int) -> None:
        self._confirmations = confirmations
        self._leader = ""
        self._lead = 0
        self.label = ""

    def update(self, ranking: Ranking, enter: float, leave: float, *, is_new: bool = True) -> str:
        """A result that is repeated confirms nothing."""
        best, confidence = ranking[0] if ranking else ("", 0.0)
        leader = best if confidence >= enter else ""
        self._lead = (self._lead if leader == self._leader else 0) + is_new
        self._leader = leader
        if leader and self._lead >= self._confirmations:
            self.label = leader
        elif best != self.label or confidence < leave:
            # An overtaken label goes at once: `classification` must not contradict `label`.
            self.label = ""
        return self.label
