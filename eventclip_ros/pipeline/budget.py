"""When the model must rest, to keep within a share of a core."""

from eventclip_ros.decision.scores import Scores


class Budget:
    """A new label is confirmed at once, on credit, since the scene may not outlast a rest."""

    def __init__(self) -> None:
        self._until_s = 0.0
        self._sure = ""
        self._confirming = False

    def rests(self, now_s: float) -> bool:
        return now_s < self._until_s and not self._confirming

    def spend(self, now_s: float, cost_s: float, scores: Scores | None, threshold: float) -> None:
        """`cost_s` is the time in which the share pays for the work that began at `now_s`."""
        label, confidence = scores.ranking[0] if scores and scores.ranking else ("", 0.0)
        before, self._sure = self._sure, label if confidence >= threshold else ""
        self._confirming = now_s >= self._until_s and self._sure not in ("", before)
        self._until_s = max(self._until_s, now_s) + cost_s
