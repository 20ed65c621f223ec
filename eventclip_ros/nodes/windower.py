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
from eventclip_ros.pipeline.windower import Windower, compile_kernels
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.settings import WindowerSettings
from eventclip_ros.spec.status import HEARTBEAT_S, WindowerStatus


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
        self.every(HEARTBEAT_S, lambda: self._beat(self._status.active))

    def _follow(self, message: String) -> None:
        self._stage.follow(Framing.model_validate_json(message.data))

    def _cut(self, chunk: Chunk) -> None:
        for _, window in self._stage.push(chunk):
            if (
                window is not None
            ) != self._status.active or self._stage.epoch != self._status.epoch:
                self._beat(window is not None)
            if window is not None:
                self._windows.publish(window_message(window))

    def _beat(self, active: bool) -> None:
        epoch = self._stage.epoch
        self._status = WindowerStatus(silent_s=self._camera.silent_s, active=active, epoch=epoch)
        self._heartbeats.publish(String(data=self._status.model_dump_json()))

    def health(self) -> Health:
        totals = {**asdict(self._camera.decoder.counts), "windows": self._stage.windows}
        rates = self._rates.per_second(totals)
        values = {
            f"{name}_per_s": rates[name] for name in ("packets", "events", "windows")
        } | totals
        if silence := self._camera.explain_silence():
            self.get_logger().warning(f"No events: {silence}", throttle_duration_sec=10)
            return Health(ERROR, silence, values)
        for name in ("refused_packets", "lost_packets", "dropped_packets", "skipped_words"):
            if rates[name]:
                trouble = f"{rates[name]:.0f} {name.replace('_', ' ')} a second"
                self.get_logger().warning(trouble, throttle_duration_sec=10)
                return Health(WARN, trouble, values)
        if not rates["packets"]:
            return Health(WARN, "waiting for packets", values)
        return Health(OK, "receiving", values)
