"""The `recognizer` node: windows in, scores out."""

import json
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.executors import Executor, MultiThreadedExecutor
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String
from vision_msgs.msg import Classification, LabelInfo, VisionClass

from eventclip_ros.frames.overlay import as_image
from eventclip_ros.nodes.base import OK, WARN, Health, PipelineNode, Rates
from eventclip_ros.nodes.messages import LATCHED, image_message, scores_message, window_of
from eventclip_ros.nodes.parameters import declare, to_ros
from eventclip_ros.nodes.worker import NewestWorker
from eventclip_ros.pipeline.window import Window
from eventclip_ros.spec.errors import EventClipError
from eventclip_ros.spec.settings import LIVE, RecognizerSettings
from eventclip_ros.spec.status import HEARTBEAT_S, RecognizerStatus

if TYPE_CHECKING:
    from eventclip_ros.pipeline.recognizer import Recognizer


class RecognizerNode(PipelineNode):
    """Runs the model on a thread of its own, so that heartbeats go on however slow it is."""

    def __init__(self) -> None:
        # Parameter services keep the default group: loading a model there holds up nothing else.
        streaming = MutuallyExclusiveCallbackGroup()
        super().__init__("recognizer", streaming)
        self._settings = declare(self, RecognizerSettings)
        self._restore_changes()
        self._settings.model_spec()  # Refuses a wrong name now, not after importing torch.
        self._stage: Recognizer | None = None
        self._loading = threading.Lock()
        self._announcing = threading.Lock()
        self._totals = {"results": 0, "skipped_windows": 0}
        self._rates = Rates()
        self._last_number = 0
        self._model_ms = 0.0
        self._scores = self.create_publisher(Classification, "scores", 10)
        self._frames = self.create_publisher(Image, "frame", 2)
        self._framing = self.create_publisher(String, "framing", LATCHED)
        self._label_info = self.create_publisher(LabelInfo, "label_info", LATCHED)
        self._heartbeats = self.create_publisher(String, "~/status", 10)
        self._worker = NewestWorker(lambda: self._load({}), self._recognize)
        self.create_subscription(
            CompressedImage, "window", self._receive, 1, callback_group=streaming
        )
        self.add_on_set_parameters_callback(self._change)
        self.every(HEARTBEAT_S, self._beat)

    def make_executor(self) -> Executor:
        return MultiThreadedExecutor(num_threads=2)

    def finish(self) -> None:
        with self._announcing:
            self._stage = None

    def _restore_changes(self) -> None:
        if self._settings.changes_file and (file := Path(self._settings.changes_file)).exists():
            changes = json.loads(file.read_text())
            self._settings = self._settings.changed(**changes)
            self.set_parameters([Parameter(name, value=value) for name, value in changes.items()])

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        if changes := {p.name: p.value for p in parameters if p.name in LIVE}:
            try:
                self._load(changes)
            except (EventClipError, OSError, RuntimeError) as error:
                self.get_logger().warning(f"Change refused: {error}")
                return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _load(self, changes: dict[str, Any]) -> None:
        with self._loading:
            from eventclip_ros.models.model import load_model
            from eventclip_ros.pipeline.recognizer import Recognizer

            settings = self._settings.changed(**changes)
            model = load_model(settings, reuse=self._stage.model.backbone if self._stage else None)
            model.warm_up()
            if changes and settings.changes_file:
                draft = Path(f"{settings.changes_file}.new")
                draft.write_text(json.dumps({k: to_ros(getattr(settings, k)) for k in LIVE}))
                draft.replace(settings.changes_file)
            spec = model.spec
            classes = [
                VisionClass(class_id=i, class_name=name) for i, name in enumerate(spec.labels)
            ]
            with self._announcing:
                self._settings = settings
                self._stage = Recognizer(model, history_s=settings.history_s)
                self._beat()
                self._framing.publish(String(data=spec.framing.model_dump_json()))
                self._label_info.publish(LabelInfo(class_map=classes))
            names = ", ".join(spec.labels[:20]) + ", ..." * (len(spec.labels) > 20)
            self.get_logger().info(
                f"Ready: {spec.backbone} on {model.backbone.runtime}, for {names}"
            )

    def _receive(self, message: CompressedImage) -> None:
        if self._stage:
            self._worker.offer(window_of(message))

    def _recognize(self, window: Window) -> None:
        started_s, stage = time.monotonic(), self._stage
        scores = stage.recognize(window) if stage else None
        with self._announcing:
            if scores is None or stage is not self._stage:  # No result outlives its vocabulary.
                return
            if self._frames.get_subscription_count():
                frame = as_image(window.planes)
                self._frames.publish(image_message(frame, window.stamp_ns, window.frame_id))
            self._scores.publish(scores_message(scores))
        self._model_ms = 1000 * (time.monotonic() - started_s)
        self._totals["results"] += 1
        if self._last_number:
            self._totals["skipped_windows"] += max(window.number - self._last_number - 1, 0)
        self._last_number = window.number

    def _beat(self) -> None:
        self._worker.raise_failure()
        status = RecognizerStatus(ready=self._stage is not None)
        self._heartbeats.publish(String(data=status.model_dump_json()))

    def health(self) -> Health:
        if (stage := self._stage) is None:
            return Health(WARN, "loading the model", {"model": self._settings.model})
        rates = self._rates.per_second(self._totals)
        backbone = stage.model.backbone
        values = {
            "model": self._settings.model,
            "backbone": backbone.name,
            "device": backbone.runtime.device,
            "runtime": f"torch {backbone.runtime.precision}",
            "model_ms": self._model_ms,
            **{f"{name}_per_s": rate for name, rate in rates.items()},
            **self._totals,
        }
        return Health(OK, "ready", values)
