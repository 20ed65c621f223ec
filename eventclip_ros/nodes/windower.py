"""The `windower` node: event packets in, windows out."""

import time
from dataclasses import asdict
from typing import Any

from sensor_msgs.msg import CompressedImage
from std_msgs.msg import String

from eventclip_ros.decision.watchdog import State
from eventclip_ros.events.events import Chunk
from eventclip_ros.nodes.common.base import ERROR, OK, WARN, Health, PipelineNode, Rates
from eventclip_ros.nodes.common.messages import LATCHED, text_message, window_message
from eventclip_ros.nodes.common.parameters import LiveParameters
from eventclip_ros.nodes.common.transport import large_packets_profile, profile_variable
from eventclip_ros.nodes.inputs.camera import PATIENCE_S, Camera
from eventclip_ros.nodes.inputs.signs import Signs
from eventclip_ros.pipeline.liveness import Liveness
from eventclip_ros.pipeline.windower import Windower, compile_kernels
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.settings import WindowerSettings
from eventclip_ros.spec.status import HEARTBEAT_S, Scene, WindowerStatus
from eventclip_ros.spec.tracks import Tracks

_LOSSES = {
    "refused_packets": "packets a second cannot be decoded",
    "skipped_words": "words a second are invalid",
    "lost_packets": "packets a second are lost: if they are large, start the driver with "
    f"{profile_variable()}={large_packets_profile()}",
    "dropped_packets": "packets a second are dropped unread: lower the camera's event rate",
}
# `eventclip play` waits for the model, and then for all nodes to find each other.
_FIRST_PACKET_S = 4.0


class WindowerNode(PipelineNode):
    """Decodes every packet, and renders for the model that the recognizer announces."""

    def __init__(self) -> None:
        super().__init__("windower")
        self._live = LiveParameters(self, WindowerSettings, self._change)
        settings = self._live.settings
        compile_kernels()
        # Counting epochs from the time keeps them apart from those before a respawn.
        self._stage = Windower(
            settings, Framing(), epoch=time.time_ns(), of_packets=True, on_tracks=self._send_tracks
        )
        self._liveness = Liveness(settings)
        self._status = WindowerStatus()
        self._rates = Rates()
        self._model_ready_s = float("inf")

        self._windows = self.create_publisher(CompressedImage, "window", 10)
        self._heartbeats = self.create_publisher(String, "~/status", 10)
        self._tracks = self.create_publisher(String, "~/tracks", 10)
        self._tracks_stamp_ns = 0
        self.listen("recognizer/tracks", "recognizer", Tracks, self._hear_tracks)
        self.create_subscription(String, "state", self._hear_state, 10)
        self.listen("framing", "recognizer", Framing, self._follow, LATCHED)
        self._camera = Camera(
            self,
            settings.events_topic,
            self._cut,
            max_backlog_s=settings.max_backlog_s,
            spare_s=self._stage.spare_s,
        )
        self._signs = Signs(self, self._camera)
        self.every(HEARTBEAT_S, self._repeat)
        self.every(0.5, self._signs.follow_graph)

    def _change(self, changes: dict[str, Any]) -> None:
        self._stage.change(settings := self._live.settings.changed(**changes))
        self._live.keep(settings)

    def _follow(self, framing: Framing) -> None:
        self._stage.forget_tracks()  # Their labels may be another vocabulary's.
        self._stage.follow(framing)
        self._model_ready_s = min(self._model_ready_s, time.monotonic())

    def _hear_tracks(self, tracks: Tracks) -> None:
        self._stage.hear(tracks)
        self._send_tracks(self._stage.tracks(self._tracks_stamp_ns))

    def _send_tracks(self, tracks: Tracks) -> None:
        self._tracks_stamp_ns = tracks.stamp_ns
        self._tracks.publish(text_message(tracks))

    def _hear_state(self, state: String) -> None:
        if state.data == State.STALE.value:
            self._stage.forget_tracks()

    def _cut(self, chunk: Chunk | None) -> None:
        if chunk is None:
            self._liveness.hear_sign(time.monotonic())
            return
        ticks = self._stage.push(chunk)
        self._liveness.hear_chunk(time.monotonic())
        for _, scene, window in ticks:
            if (scene, self._stage.epoch) != (self._status.scene, self._status.epoch):
                self._beat(scene)
            if window is not None:
                self._windows.publish(window_message(window))

    def _repeat(self) -> None:
        if self._signs.any_new():
            self._liveness.hear_sign(time.monotonic())
        # A stream that has begun afresh shows nothing before its first tick.
        still = self._status.epoch != self._stage.epoch or self._liveness.is_still(time.monotonic())
        self._beat("still" if still else self._status.scene)

    def _beat(self, scene: Scene) -> None:
        self._status = self._stage.status(scene, self._liveness.silent_s(time.monotonic()))
        self._heartbeats.publish(text_message(self._status))

    def health(self) -> Health:
        totals = asdict(self._camera.decoder.counts) | asdict(self._stage.removed)
        totals["windows"] = self._stage.windows
        rates = self._rates.per_second(totals)
        values = {f"{name}_per_s": rates[name] for name in ("packets", "events", "windows")}
        level, message = self._condition(rates)
        if level != OK and not message.startswith("waiting"):
            self.get_logger().warning(message, throttle_duration_sec=10)
        return Health(level, message, values | totals)

    def _condition(self, rates: dict[str, float]) -> tuple[bytes, str]:
        drivers, silent_s = self._camera.drivers(), self._status.silent_s
        silence = self._camera.explain_silence()
        if silence and (silent_s is None or silent_s > PATIENCE_S):
            early = time.monotonic() < self._model_ready_s + _FIRST_PACKET_S
            if not (early and drivers and not self._camera.decoder.counts.packets):
                return ERROR, f"No events: {silence}"
        troubles = [f"{rates[name]:.0f} {what}" for name, what in _LOSSES.items() if rates[name]]
        # A driver that was killed stays in the graph for a while, but it disturbs no stream.
        if len(drivers) > 1 and (troubles or rates["restarts"] > 1 or rates["repeated_packets"]):
            topic, names = self._camera.topic, ", ".join(drivers)
            return ERROR, f"several drivers publish {topic} ({names}): give each its own topic"
        if rates["flicker_events"] > rates["events"] / 4 or self._status.scene == "flicker":
            troubles.append("lamps flicker: turn on the camera's anti-flicker filter, or shade it")
        if troubles:
            return WARN, "; ".join(troubles)
        if rates["packets"]:
            return OK, "receiving"
        if silent_s is not None and silent_s < 1:
            return OK, "the camera lives, and sends nothing while the scene is still"
        return WARN, "waiting for packets"
