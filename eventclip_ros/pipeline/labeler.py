"""The third stage: scores and heartbeats in, a decision out."""

from typing import NamedTuple

from eventclip_ros.decision.hysteresis import StableLabel
from eventclip_ros.decision.scores import Ranking, Scores
from eventclip_ros.decision.smoother import Smoother
from eventclip_ros.decision.watchdog import State, Watchdog
from eventclip_ros.spec.settings import LabelSettings
from eventclip_ros.spec.status import RecognizerStatus, WindowerStatus


class Decision(NamedTuple):
    """What behaviours are told."""

    state: State
    label: str = ""
    ranking: Ranking = ()
    """The smoothed confidences, also while the state is unknown."""
    reason: str = ""


class Labeler:
    """Smooths and decides. Each `now_s` is on one steady clock of the caller's choice."""

    def __init__(self, settings: LabelSettings, now_s: float) -> None:
        self._settings = settings
        self._watchdog = Watchdog(settings, now_s)
        self.hear_model(threshold=1.0)

    def hear_model(self, *, threshold: float) -> None:
        """There is a new model or vocabulary, whose confidence gives a label at `threshold`."""
        self._threshold = threshold
        self._forget()

    def _forget(self) -> None:
        self._smoother = Smoother(self._settings.smoothing_s)
        self._stable = StableLabel(self._settings, self._threshold)

    def hear_windower(self, status: WindowerStatus, now_s: float) -> None:
        blind = status.scene != "moving" and not self._watchdog.sees_rgb
        if blind or status.epoch != self._watchdog.windower.epoch:
            self._forget()
        self._watchdog.hear_windower(status, now_s)

    def hear_recognizer(self, status: RecognizerStatus, now_s: float) -> None:
        self._watchdog.hear_recognizer(status, now_s)

    def hear_stranger(self, node: str, reason: str) -> None:
        self._watchdog.hear_stranger(node, reason)

    def hear_scores(self, scores: Scores, now_s: float) -> None:
        self._watchdog.hear_result(scores.stamp_ns, now_s)
        self._stable.update(self._smoother.update(scores))

    def decide(self, now_s: float) -> Decision:
        if silence := self._watchdog.silence(now_s):
            self._forget()
            return Decision(silence[0], reason=silence[1])
        label, ranking = self._stable.label, self._smoother.ranking
        if label:
            return Decision(State.RECOGNIZED, label, ranking)
        return Decision(State.UNKNOWN, "", ranking, "no label is confident enough")
