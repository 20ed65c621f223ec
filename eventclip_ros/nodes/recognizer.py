"""The `recognizer` node: windows in, scores out."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNodeMixin, TransitionCallbackReturn
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String
from vision_msgs.msg import Classification, LabelInfo

from eventclip_ros.frames.overlay import as_image
from eventclip_ros.nodes.common.base import OK, WARN, Health, PipelineNode, Rates
from eventclip_ros.nodes.common.messages import (
    LATCHED,
    image_message,
    label_info_message,
    scores_message,
    text_message,
    window_of,
)
from eventclip_ros.nodes.common.parameters import LiveParameters
from eventclip_ros.nodes.common.worker import NewestWorker
from eventclip_ros.pipeline.budget import Budget
from eventclip_ros.pipeline.window import Window
from eventclip_ros.recordings.recording import Picture
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.spec.status import HEARTBEAT_S, RecognizerStatus, Result

if TYPE_CHECKING:
    from eventclip_ros.pipeline.stages import Stage

# Skipping is normal. Below this rate of results, a behaviour will feel the delay.
_SLOW_HZ = 2.0


class RecognizerNode(LifecycleNodeMixin, PipelineNode):  # type: ignore[misc]
    """A lifecycle node: configuring loads the model, and only an active node computes.

    The model runs on a thread of its own, so that heartbeats go on however slow it is.
    """

    def __init__(self) -> None:
        PipelineNode.__init__(self, "recognizer")
        LifecycleNodeMixin.__init__(self)
        _refuse_invalid_transitions(self)
        self._live = LiveParameters(self, RecognizerSettings, self._change)
        self._settings.model_spec()  # Refuses a wrong name now, not after importing torch.
        self._stage: Stage | None = None
        self._active = self._awaiting = False
        self._announcing = threading.Lock()
        self._totals = {"results": 0, "new_results": 0, "skipped_windows": 0}
        self._cpu, self._budget = Rates(), Budget()
        self._rates = Rates()
        self._last_number, self._model_ms = 0, 0.0
        self._scores = self.create_publisher(Classification, "scores", 10)
        self._frames = self.create_publisher(Image, "frame", 2)
        self._framing = self.create_publisher(String, "framing", LATCHED)
        self._label_info = self.create_publisher(LabelInfo, "label_info", LATCHED)
        self._heartbeats = self.create_publisher(String, "~/status", 10)
        self._results = self.create_publisher(String, "~/result", 10)
        self._tracks = self.create_publisher(String, "~/tracks", 10)
        self._windows = self.create_subscription(CompressedImage, "window", self._receive, 1)
        self._rgb = None
        if self._settings.rgb_topic:
            from eventclip_ros.nodes.inputs.rgb_feed import RgbFeed

            self._rgb = RgbFeed(self, self._settings.rgb_topic, self._receive_still)
        self._worker = NewestWorker(self._recognize)
        self._loader = ThreadPoolExecutor(1)
        self._starting = self._loader.submit(self._load, {}) if self._settings.autostart else None
        self.every(HEARTBEAT_S, self._tend)

    def on_configure(self, _state: Any) -> Any:
        if self._stage is None and (error := self._await(self._loader.submit(self._load, {}))):
            self.get_logger().warning(f"Refused: {error}")
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _state: Any) -> Any:
        self._active, self._last_number = True, 0
        self._beat()
        self._announce()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _state: Any) -> Any:
        with self._announcing:
            self._active = False
        self._beat()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        self._stage = None
        return self.on_deactivate(state)

    on_shutdown = on_cleanup

    def finish(self) -> None:
        self.on_cleanup(None)

    def _tend(self) -> None:
        self._worker.raise_failure()
        if not self._awaiting:  # The parameters or the lifecycle are in the midst of a change.
            self._finish_starting()
            self._live.mirror()
        self._beat()

    def _finish_starting(self) -> None:
        if self._starting and self._starting.done():
            self._starting.result()  # Raises what kept the model from loading.
            self._starting = None
            for state, trigger in (
                ("unconfigured", self.trigger_configure),
                ("inactive", self.trigger_activate),
            ):
                if self._state_machine.current_state[1] == state:
                    trigger()

    def _beat(self) -> None:
        linked = self.count_publishers(self._windows.topic_name) > 0
        sees_rgb = bool(self._rgb and self._rgb.sees)
        status = RecognizerStatus(
            ready=self._active and linked,
            sees_rgb=sees_rgb,
            detects=self._settings.detect,
            names_actions=bool((stage := self._stage) and stage.framing.finds_actions),
        )
        self._heartbeats.publish(text_message(status))

    @property
    def _settings(self) -> RecognizerSettings:
        return self._live.settings

    def _change(self, changes: dict[str, Any]) -> None:
        """Return only when the new model runs, so that the answer is true."""
        if error := self._await(self._loader.submit(self._load, changes)):
            raise error

    def _await(self, loading: Future[None]) -> BaseException | None:
        self._awaiting = True
        self.serve_until(loading)
        self._awaiting = False
        return loading.exception()

    def _load(self, changes: dict[str, Any]) -> None:
        from eventclip_ros.pipeline.stages import load_stage

        settings = self._settings.changed(**changes)
        if "model" in changes and "labels" not in changes and settings.model_folder:
            settings = settings.changed(labels=())  # A folder brings its own.
        stage = load_stage(settings, self._stage)
        with self._announcing:
            self._live.keep(settings)
            self._stage = stage
            self._announce()

    def _announce(self) -> None:
        if self._active and self._stage:
            spec, runtime = self._stage.model.spec, self._stage.model.backbone.runtime
            self._framing.publish(text_message(self._stage.framing))
            self._label_info.publish(label_info_message(spec.labels, self._stage.threshold))
            names = ", ".join(spec.labels if len(spec.labels) <= 20 else (*spec.labels[:20], "..."))
            self.get_logger().info(f"Ready: {spec.backbone} on {runtime}, for {names}")

    def _receive(self, message: CompressedImage) -> None:
        if self._active:
            with self.reading_from("windower"):
                window = window_of(message)
                self._worker.offer((window, self._rgb.picture_for(window) if self._rgb else None))

    def _receive_still(self, picture: Picture) -> None:
        if self._active:
            self._worker.offer((None, picture))

    def _recognize(self, sight: tuple[Window | None, Picture | None]) -> None:
        started_s, stage, (window, picture) = time.monotonic(), self._stage, sight
        if stage:
            from eventclip_ros.models.runtime.threads import use_threads

            use_threads(stage.threads)
        used_s, resting = time.process_time(), self._budget.rests(started_s)
        picture = self._rgb.decoded(picture) if self._rgb and picture and not resting else None
        if stage and window and resting and not stage.framing.finds_actions:
            scores = stage.repeat(window)
        elif stage and window:
            scores = stage.recognize(window, picture)
        elif stage and picture and self._rgb and self._rgb.windower:
            scores = stage.recognize_still(picture, self._rgb.windower)
        else:
            return
        if budget := self._settings.cpu_budget:
            cost_s = (time.process_time() - used_s) / budget
            self._budget.spend(started_s, cost_s, None if stage.tracks else scores, stage.threshold)
        if scores is None:
            return
        with self._announcing:
            if stage is not self._stage or not self._active:  # No result outlives its vocabulary.
                return
            if stage.tracks:
                self._tracks.publish(text_message(stage.tracks))
            if self._frames.get_subscription_count():
                frame = as_image(stage.frame())
                self._frames.publish(image_message(frame, scores.stamp_ns, scores.frame_id))
            self._results.publish(text_message(Result.parse(scores._asdict())))
            if self._scores.get_subscription_count():
                self._scores.publish(scores_message(scores))
        if not scores.repeated:
            self._model_ms = 1000 * (time.monotonic() - started_s)
            self._totals["new_results"] += 1
        self._totals["results"] += 1
        if window:
            skipped = window.number - self._last_number - 1 if self._last_number else 0
            self._totals["skipped_windows"] += max(skipped, 0)
            self._last_number = window.number

    def health(self) -> Health:
        rates = self._rates.per_second(self._totals)
        values: dict[str, object] = {"model": self._settings.model, **self._totals}
        values |= {f"{name}_per_s": rate for name, rate in rates.items()}
        cpu_ms = self._cpu.per_second({"ms": round(1000 * time.process_time())})["ms"]
        values["cpu_cores"] = f"{cpu_ms / 1000:.2f}"
        if (stage := self._stage) is None or not self._active:
            return Health(WARN, "loading the model" if self._starting else "not active", values)
        runtime = stage.model.backbone.runtime
        values |= {"backbone": stage.model.spec.backbone, "device": runtime.device}
        values |= {"runtime": f"torch {runtime.precision}", "model_ms": self._model_ms}
        if self._rgb:
            trouble, more = self._rgb.health(blinded=stage.blinded)
            values |= more
            if trouble:
                if self._rgb.is_due:
                    self.get_logger().warning(trouble, throttle_duration_sec=30)
                return Health(WARN, trouble, values)
        if rates["skipped_windows"] and self._model_ms > 1000 / _SLOW_HZ:
            return Health(WARN, "the model is slow here: try model:=fast, or a GPU", values)
        return Health(OK, "ready", values)


def _refuse_invalid_transitions(node: RecognizerNode) -> None:
    """Asked for one by its number, rclpy raises out of the executor, which would end the node."""
    (service,) = (service for service in node.services if service.srv_type is ChangeState)
    change = service.callback

    def answer(request: Any, response: Any) -> Any:
        try:
            return change(request, response)
        except RuntimeError as error:
            node.get_logger().warning(f"Refused transition {request.transition.id}: {error}")
            response.success = False
            return response

    service.callback = answer
