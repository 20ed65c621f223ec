"""The `label_publisher` node: scores and heartbeats in, what behaviours need out."""

import time
from typing import Any

from sensor_msgs.msg import Image
from std_msgs.msg import String
from vision_msgs.msg import Classification, Detection2DArray, LabelInfo

from eventclip_ros.decision.scores import Scores
from eventclip_ros.decision.watchdog import State
from eventclip_ros.frames.overlay import draw_overlay, draw_tracks
from eventclip_ros.nodes.common.base import ERROR, OK, WARN, Health, PipelineNode
from eventclip_ros.nodes.common.messages import (
    LATCHED,
    detections_message,
    image_message,
    picture_of,
    scores_message,
)
from eventclip_ros.nodes.common.parameters import LiveParameters, warn_of_unused_sections
from eventclip_ros.pipeline.labeler import Decision, Labeler
from eventclip_ros.spec.settings import LabelSettings
from eventclip_ros.spec.status import RecognizerStatus, Result, WindowerStatus
from eventclip_ros.spec.tracks import Tracks

_WATCH_S = 0.05
_HEARTBEAT_S = 0.25


class LabelPublisherNode(PipelineNode):
    """Publishes on each result, on each change, and as a heartbeat in between."""

    def __init__(self) -> None:
        super().__init__("label_publisher")
        self._live = LiveParameters(self, LabelSettings, self._change)
        self._stage = Labeler(self._live.settings, time.monotonic())
        warn_of_unused_sections(self)
        self._decision: Decision | None = None
        self._newest = Scores(0, "", ())
        self._label_age_ms = 0.0
        self._published_s = 0.0
        self._frame: Image | None = None
        self._frames = None
        self._classification = self.create_publisher(Classification, "classification", 10)
        self._label = self.create_publisher(String, "label", LATCHED)
        self._state = self.create_publisher(String, "state", LATCHED)
        self._overlay = self.create_publisher(Image, "overlay", 2)
        self._detections = self.create_publisher(Detection2DArray, "detections", 10)
        self._tracks, self._detections_s = Tracks(), 0.0
        self.listen("windower/tracks", "windower", Tracks, self._hear_tracks)
        self._sighted = Tracks()
        self.listen("recognizer/tracks", "recognizer", Tracks, self._keep_sighted)
        self.listen("windower/status", "windower", WindowerStatus, self._hear_windower)
        self.listen("recognizer/status", "recognizer", RecognizerStatus, self._hear_recognizer)
        self.create_subscription(LabelInfo, "label_info", self._hear_model, LATCHED)
        self.listen("recognizer/result", "recognizer", Result, self._hear_result)
        self.every(_WATCH_S, self._watch)

    def finish(self) -> None:
        self._stage.tracks = []
        self._publish(Decision(State.STALE, reason="the label publisher has stopped"))
        self._publish_detections()

    def meet_stranger(self, sender: str, reason: str) -> None:
        self._stage.hear_stranger(sender, reason)

    def _change(self, changes: dict[str, Any]) -> None:
        self._live.keep(self._live.settings.changed(**changes))
        self._stage.settings = self._live.settings

    def _hear_windower(self, status: WindowerStatus) -> None:
        self._stage.hear_windower(status, time.monotonic())

    def _hear_recognizer(self, status: RecognizerStatus) -> None:
        self._stage.hear_recognizer(status, time.monotonic())

    def _hear_model(self, message: LabelInfo) -> None:
        self._stage.hear_model(threshold=message.threshold)

    def _hear_result(self, result: Result) -> None:
        self._newest, now_s = Scores(**dict(result)), time.monotonic()
        self._label_age_ms = (self.get_clock().now().nanoseconds - self._newest.stamp_ns) / 1e6
        self._stage.hear_scores(self._newest, now_s)
        self._publish(self._stage.decide(now_s))

    def _hear_tracks(self, tracks: Tracks) -> None:
        self._tracks = tracks
        self._stage.hear_tracks(tracks)
        self._stage.decide(time.monotonic())  # While the state is stale, this takes them back.
        self._publish_detections()

    def _watch(self) -> None:
        now_s, had_tracks = time.monotonic(), bool(self._stage.tracks)
        decision = self._stage.decide(now_s)
        if now_s - self._detections_s >= _HEARTBEAT_S or had_tracks != bool(self._stage.tracks):
            self._publish_detections()
        if decision != self._decision or now_s - self._published_s >= _HEARTBEAT_S:
            self._publish(decision)

    def _publish_detections(self) -> None:
        if self._stage.detects:
            self._detections_s, heard = time.monotonic(), self._tracks
            stale = self._decision and self._decision.state is State.STALE
            stamp_ns = (not stale and heard.stamp_ns) or self.get_clock().now().nanoseconds
            message = detections_message(self._stage.tracks, stamp_ns, heard.frame_id)
            self._detections.publish(message)

    def _publish(self, decision: Decision) -> None:
        before, self._decision, self._published_s = self._decision, decision, time.monotonic()
        # Confidences carry their window's stamp. An empty heartbeat carries the time of sending.
        stamp_ns = self._newest.stamp_ns if decision.ranking else self.get_clock().now().nanoseconds
        ranking = decision.ranking if decision.label else ()
        self._classification.publish(
            scores_message(Scores(stamp_ns, self._newest.frame_id, ranking))
        )
        if before is None or decision.label != before.label:
            self._label.publish(String(data=decision.label))
        if before is None or decision.state != before.state:
            self._state.publish(String(data=decision.state.value))
        if before is None or decision[:2] != before[:2]:
            self.get_logger().info(f"{decision.state.value}: {decision.label or decision.reason}")
        self._draw(decision, stamp_ns)

    def _draw(self, decision: Decision, stamp_ns: int) -> None:
        """Draw the overlay, and ask for frames, only while someone looks."""
        if not self._overlay.get_subscription_count():
            if self._frames is not None:
                self.destroy_subscription(self._frames)
            self._frames = self._frame = None
            return
        if self._frames is None:
            self._frames = self.create_subscription(Image, "frame", self._keep_frame, 1)
        frame = picture_of(self._frame) if self._frame and decision.ranking else None
        if self._stage.detects and (view := self._stage.view):
            # Objects have moved on since the picture, so each box is drawn where it was then.
            then = {
                id_: (x + view.x, y + view.y, width, height)
                for id_, _, _, (x, y, width, height) in self._sighted.tracks
            }
            tracks = [own._replace(box=then.get(own.id, own.box)) for own in self._stage.tracks]
            frame = draw_tracks(self._frame and picture_of(self._frame), view, tracks)
        overlay = draw_overlay(frame, decision.state.value, *decision[1:], self._stage.threshold)
        self._overlay.publish(image_message(overlay, stamp_ns, self._newest.frame_id))

    def _keep_sighted(self, tracks: Tracks) -> None:
        self._sighted = tracks

    def _keep_frame(self, message: Image) -> None:
        self._frame = message

    def health(self) -> Health:
        state, label, _, reason = self._decision or Decision(State.STARTING)
        level = {State.STALE: ERROR, State.STARTING: WARN}.get(state, OK)
        values = {"state": state.value, "label": label, "label_age_ms": self._label_age_ms}
        values |= {"threshold": f"{self._stage.threshold:.2f}", "reason": reason}
        return Health(level, reason or state.value, values)
