"""The `recognizer` node: windows in, scores out."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String
from vision_msgs.msg import Classification, LabelInfo, VisionClass

from eventclip_ros.frames.overlay import as_image
from eventclip_ros.nodes.base import OK, WARN, Health, PipelineNode, Rates, take
from eventclip_ros.nodes.messages import LATCHED, image_message, scores_message, window_of
from eventclip_ros.nodes.parameters import declare
from eventclip_ros.nodes.worker import NewestWorker
from eventclip_ros.pipeline.window import Window
from eventclip_ros.spec.atomic import draft_of
from eventclip_ros.spec.settings import LIVE, RecognizerSettings, to_ros
from eventclip_ros.spec.status import HEARTBEAT_S, RecognizerStatus

if TYPE_CHECKING:
    from eventclip_ros.pipeline.recognizer import Recognizer


class RecognizerNode(PipelineNode):
    """Runs the model on a thread of its own, so that heartbeats go on however slow it is."""

    def __init__(self) -> None:
        super().__init__("recognizer")
        self._settings = declare(self, RecognizerSettings)
        self._restore_changes()
        self._settings.model_spec()  # Refuses a wrong name now, not after importing torch.
        self._stage: Recognizer | None = None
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
        self._windows = self.create_subscription(CompressedImage, "window", self._receive, 1)
        self._worker = NewestWorker(self._recognize)
        self._loader = ThreadPoolExecutor(1)
        self._first_load = self._loader.submit(self._load, {})
        self.add_on_set_parameters_callback(self._change)
        self.every(HEARTBEAT_S, self._beat)

    def finish(self) -> None:
        with self._announcing:
            self._stage = None

    def _restore_changes(self) -> None:
        if self._settings.changes_file and (file := Path(self._settings.changes_file)).exists():
            changes = json.loads(file.read_text())
            self._settings = self._settings.changed(**changes)
            self.set_parameters([Parameter(name, value=value) for name, value in changes.items()])

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        """Answer only when the new model runs, so that the answer is true."""
        if changes := {p.name: p.value for p in parameters if p.name in LIVE}:
            loading = self._loader.submit(self._load, changes)
            # The executor is waiting for this callback, so keep the old model going from here.
            # rclpy's multi-threaded executor would spin on a whole core instead.
            while not wait([loading], timeout=HEARTBEAT_S / 2).done:
                self._beat()
                if taken := take(self._windows):
                    self._receive(taken[0])
            if error := loading.exception():
                self.get_logger().warning(f"Change refused: {error}")
                return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _load(self, changes: dict[str, Any]) -> None:
        from eventclip_ros.models.model import load_model
        from eventclip_ros.pipeline.recognizer import Recognizer

        settings = self._settings.changed(**changes)
        model = load_model(settings, reuse=self._stage.model.backbone if self._stage else None)
        model.warm_up()
        if changes and settings.changes_file:
            with draft_of(Path(settings.changes_file)) as draft:
                draft.write_text(
                    json.dumps({name: to_ros(getattr(settings, name)) for name in LIVE})
                )
        spec = model.spec
        classes = [VisionClass(class_id=i, class_name=name) for i, name in enumerate(spec.labels)]
        with self._announcing:
            self._settings = settings
            self._stage = Recognizer(model, history_s=settings.history_s)
            self._beat()
            self._framing.publish(String(data=spec.framing.model_dump_json()))
            self._label_info.publish(LabelInfo(class_map=classes))
        names = ", ".join(spec.labels[:20]) + ", ..." * (len(spec.labels) > 20)
        self.get_logger().info(f"Ready: {spec.backbone} on {model.backbone.runtime}, for {names}")

    def _receive(self, message: CompressedImage) -> None:
        if self._stage:
            self._worker.offer(window_of(message))

    def _recognize(self, window: Window) -> None:
        started_s, stage = time.monotonic(), self._stage
        scores = stage.recognize(window) if stage else None
        with self._announcing:
            # No result outlives its vocabulary.
            if stage is None or scores is None or stage is not self._stage:
                return
            if self._frames.get_subscription_count():
                frame = as_image(stage.model.frames([window.planes])[0])
                self._frames.publish(image_message(frame, window.stamp_ns, window.frame_id))
            self._scores.publish(scores_message(scores))
        self._model_ms = 1000 * (time.monotonic() - started_s)
        self._totals["results"] += 1
        if self._last_number:
            self._totals["skipped_windows"] += max(window.number - self._last_number - 1, 0)
        self._last_number = window.number

    def _beat(self) -> None:
        self._worker.raise_failure()
        if self._first_load.done():
            self._first_load.result()  # Raises what kept the model from loading.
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
