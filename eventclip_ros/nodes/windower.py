"""The `windower` node: event packets in, windows out."""

import time
from dataclasses import asdict

from sensor_msgs.msg import CompressedImage
from std_msgs.msg import String

from eventclip_ros.events.events import Chunk
from eventclip_ros.nodes.base import ERROR, OK, WARN, Health, PipelineNode, Rates
from eventclip_ros.nodes.camera import Camera
from eventclip_ros.nodes.messages import LATCHED, window_message
from eventclip_ros.nodes.parameters import declare
from eventclip_ros.nodes.transport import PROFILE_VARIABLE, large_packets_profile
from eventclip_ros.pipeline.windower import Windower, compile_kernels
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.settings import WindowerSettings
from eventclip_ros.spec.status import HEARTBEAT_S, Scene, WindowerStatus

_LOSSES = {
    "refused_packets": "packets a second cannot be decoded",
    "skipped_words": "words a second are invalid",
    "lost_packets": "packets a second are lost: if they are large, start the driver with "
    f"{PROFILE_VARIABLE}={large_packets_profile()}",
    "dropped_packets": "packets a second are dropped unread: lower the camera's event rate",
}


class WindowerNode(PipelineNode):
    """Decodes every packet, and renders for the model that the recognizer announces."""

    def __init__(self) -> None:
        super().__init__("windower")
        settings = declare(self, WindowerSettings)
        compile_kernels()
        # Counting epochs from the time keeps them apart from those before a respawn.
        self._stage = Windower(settings, Framing(), epoch=time.time_ns())
        self._status = WindowerStatus()
        self._rates = Rates()
        self._windows = self.create_publisher(CompressedImage, "window", 10)
        self._heartbeats = self.create_publisher(String, "~/status", 10)
        self.create_subscription(String, "framing", self._follow, LATCHED)
        self._camera = Camera(
            self, settings.events_topic, self._cut, max_backlog_s=settings.max_backlog_s
        )
        self.every(HEARTBEAT_S, self._repeat)

    def _follow(self, message: String) -> None:
        self._stage.follow(Framing.model_validate_json(message.data))

    def _cut(self, chunk: Chunk) -> None:
        for _, scene, window in self._stage.push(chunk):
            if (scene, self._stage.epoch) != (self._status.scene, self._status.epoch):
                self._beat(scene)
            if window is not None:
                self._windows.publish(window_message(window))

    def _repeat(self) -> None:
        """A stream that has begun afresh shows nothing before its first tick."""
        self._beat(self._status.scene if self._status.epoch == self._stage.epoch else "still")

    def _beat(self, scene: Scene) -> None:
        epoch = self._stage.epoch
        self._status = WindowerStatus(silent_s=self._camera.silent_s, scene=scene, epoch=epoch)
        self._heartbeats.publish(String(data=self._status.model_dump_json()))

    def health(self) -> Health:
        totals = asdict(self._camera.decoder.counts) | asdict(self._stage.removed)
        totals["windows"] = self._stage.windows
        rates = self._rates.per_second(totals)
        values = {
            f"{name}_per_s": rates[name] for name in ("packets", "events", "windows")
        } | totals
        if silence := self._camera.explain_silence():
            self.get_logger().warning(f"No events: {silence}", throttle_duration_sec=10)
            return Health(ERROR, silence, values)
        troubles = [f"{rates[name]:.0f} {what}" for name, what in _LOSSES.items() if rates[name]]
        if rates["flicker_events"] > rates["events"] / 4 or self._status.scene == "flicker":
            troubles.append("lamps flicker: turn on the camera's anti-flicker filter, or shade it")
        if troubles:
            self.get_logger().warning("; ".join(troubles), throttle_duration_sec=10)
            return Health(WARN, "; ".join(troubles), values)
        if not rates["packets"]:
            return Health(WARN, "waiting for packets", values)
        return Health(OK, "receiving", values)
