"""The third stage: scores and heartbeats in, a decision out."""

from typing import NamedTuple

from eventclip_ros.decision.hysteresis import StableLabel
from eventclip_ros.decision.reasons import why_unknown
from eventclip_ros.decision.scores import Ranking, Scores
from eventclip_ros.decision.shown_tracks import ranking_of, shown
from eventclip_ros.decision.smoother import Smoother
from eventclip_ros.decision.watchdog import State, Watchdog
from eventclip_ros.spec.framing import PRESENT_S
from eventclip_ros.spec.sensor import Box
from eventclip_ros.spec.settings import LabelSettings
from eventclip_ros.spec.status import RecognizerStatus, WindowerStatus
from eventclip_ros.spec.tracks import Track, Tracks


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
        self.settings = settings
        """They may be replaced at any time."""
        self._watchdog = Watchdog(settings, now_s)
        self._still_since_s: float | None = None
        self.detects = self._names_actions = False
        self._action_until_s = 0.0
        self._stable: StableLabel
        self._all_tracks: tuple[Track, ...] = ()
        self.tracks: list[Track] = []
        """Those that are given out, the most confident first."""
        self.hear_model(threshold=1.0)

    @property
    def threshold(self) -> float:
        return self.settings.thresholds(self._models_threshold)[0]

    @property
    def view(self) -> Box | None:
        """The part of the sensor that is used, once that is known."""
        status = self._watchdog.windower
        return status.region or (Box(0, 0, *status.sensor) if status.sensor else None)

    def hear_model(self, *, threshold: float) -> None:
        """There is a new model or vocabulary, whose confidence gives a label at `threshold`."""
        self._models_threshold = threshold
        self._forget()
        self._forget_tracks()

    def hear_windower(self, status: WindowerStatus, now_s: float) -> None:
        if status.scene == "moving" or self._watchdog.sees_rgb:
            self._still_since_s = None
        elif self._still_since_s is None:
            self._still_since_s = now_s
        ended = self._still_since_s is not None and not self._holds(now_s)
        if ended or status.epoch != self._watchdog.windower.epoch:
            self._forget()
        if status.epoch != self._watchdog.windower.epoch:
            self._forget_tracks()
        self._watchdog.hear_windower(status, now_s)

    def hear_recognizer(self, status: RecognizerStatus, now_s: float) -> None:
        self.detects, self._names_actions = status.detects, status.names_actions
        self._watchdog.hear_recognizer(status, now_s)

    def hear_tracks(self, tracks: Tracks) -> None:
        if tracks.epoch == self._watchdog.windower.epoch:
            limits = self.settings.thresholds(self._models_threshold)
            self._all_tracks, self.tracks = (
                tracks.tracks,
                shown(tracks.tracks, self.tracks, *limits),
            )

    def hear_stranger(self, node: str, reason: str) -> None:
        self._watchdog.hear_stranger(node, reason)

    def hear_scores(self, scores: Scores, now_s: float) -> None:
        self._watchdog.hear_result(scores.stamp_ns, now_s)
        if self._names_actions:  # Nothing could confirm an action, which has ended.
            if self._stable.label and scores.ranking[0][1] < self.threshold:
                return
            self._smoother, self._stable = Smoother(0), StableLabel(1)
            self._action_until_s = now_s + max(PRESENT_S, self.settings.hold_s)
        limits = self.settings.thresholds(self._models_threshold)
        self._stable.update(self._smoother.update(scores), *limits, is_new=not scores.repeated)

    def decide(self, now_s: float) -> Decision:
        silence = self._watchdog.silence(now_s)
        if silence and silence[0] is not State.IDLE:
            self._forget_tracks()
        if self._names_actions and now_s >= self._action_until_s:
            self._forget()
        if self.tracks:
            return Decision(State.RECOGNIZED, self.tracks[0].label, ranking_of(self.tracks))
        if silence and not (silence[0] is State.IDLE and self._holds(now_s)):
            self._forget()
            return Decision(silence[0], reason=silence[1])
        label, ranking = self._stable.label, self._smoother.ranking
        if self.detects:
            label, ranking = "", ranking_of(self._all_tracks)
        if label:
            return Decision(State.RECOGNIZED, label, ranking)
        if not ranking and (self.detects or self._names_actions):
            reason = "no box is found" if self.detects else "no action has ended"
        else:
            reason = why_unknown(ranking, self.threshold, "the best label is not confirmed yet")
        return Decision(State.UNKNOWN, "", ranking, reason)

    def _holds(self, now_s: float) -> bool:
        if self._names_actions:
            return now_s < self._action_until_s
        since_s = self._still_since_s
        return (
            bool(self._stable.label)
            and not self.detects
            and since_s is not None
            and now_s - since_s < self.settings.hold_s
        )

    def _forget(self) -> None:
        self._smoother = Smoother(self.settings.smoothing_s)
        self._stable = StableLabel(self.settings.confirmations)

    def _forget_tracks(self) -> None:
        self._all_tracks, self.tracks = (), []
