"""`EventCLIP`: a model with its labels, for whole recordings and for streams."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from eventclip_ros.events.events import GAP_US, Chunk
from eventclip_ros.interface.sources import AnyEvents, AnyPath, ArrayReader, recording_of, sensor_of
from eventclip_ros.models.model import Model
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.classify import classify_recording
from eventclip_ros.pipeline.replay import Chain, Step
from eventclip_ros.recordings.pictures import with_rgb
from eventclip_ros.recordings.recording import ReadOptions, Recording
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.tracks import THRESHOLD
from eventclip_ros.support.errors import SettingError

if TYPE_CHECKING:
    from eventclip_ros.models.detection.detector import Detector


@dataclass(frozen=True)
class Result:
    """What a whole recording shows."""

    label: str | None
    """None if no label is confident enough."""
    scores: dict[str, float]
    """Each label's confidence, best first. What they lack of 1 is "none of these"."""
    threshold: float
    """The confidence that gives a label."""
    reason: str | None
    """Why there is no label, if there is none."""


@dataclass(frozen=True)
class StreamResult(Result):
    """What the nodes would say at one moment."""

    state: str
    """recognized, unknown or idle."""
    time_s: float
    """From the first event."""


@dataclass(frozen=True)
class Detection:
    """One object."""

    label: str
    confidence: float
    box: list[float]
    """x, y, width and height, in the whole sensor's pixels."""


class EventCLIP:
    """Names what events show.

    `model` is a preset or a model's folder, which is downloaded or loaded here. `threshold`
    replaces the model's own, and `params_file` is the nodes' parameter file.
    """

    def __init__(
        self,
        labels: Sequence[str] | str = (),
        *,
        model: AnyPath = "",
        device: str = "",
        threshold: float | None = None,
        params_file: AnyPath | None = None,
    ) -> None:
        if threshold is not None and not 0 < threshold <= 1:
            raise SettingError(f"threshold: give a confidence above 0, up to 1 (got {threshold})")
        self._settings = RobotSettings.read(
            Path(params_file) if params_file else None,
            labels=labels if isinstance(labels, str) else tuple(labels),
            model=os.fspath(model),
            device=device,
            enter_confidence=threshold,
        )
        self._model = load_model(self._settings.recognizer)
        self._detector: Detector | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        return self._model.spec.labels

    @property
    def threshold(self) -> float:
        return self._settings.labeler.thresholds(self._model.spec.threshold)[0]

    def classify(
        self,
        source: AnyPath | AnyEvents,
        *,
        sensor: Sequence[int] | None = None,
        topic: str | None = None,
        time_unit: str | None = None,
    ) -> Result:
        """One answer for a path or for events. `sensor` is (width, height), and else is guessed."""
        recording = _recording(source, ReadOptions(sensor_of(sensor), topic, time_unit))
        answer = classify_recording(recording, self._model, self._settings)
        return Result(
            answer.label, dict(answer.ranking), self.threshold, answer.reason(self.threshold)
        )

    def detect(
        self,
        source: AnyPath | AnyEvents,
        *,
        sensor: Sequence[int] | None = None,
        topic: str | None = None,
        time_unit: str | None = None,
    ) -> list[Detection]:
        """The objects at the last event, the most confident first."""
        from eventclip_ros.models.detection.store import load_detector
        from eventclip_ros.pipeline.detect import detect_at_end, ending_of, given_out

        recording = _recording(source, ReadOptions(sensor_of(sensor), topic, time_unit))
        self._detector = detector = self._detector or load_detector(self._model)
        found = detect_at_end(ending_of(recording, detector, self._settings.windower), detector)
        given = given_out(found, self._settings.labeler.thresholds(THRESHOLD)[0])
        return [Detection(own.label, own.confidence, list(own.box)) for own in given]

    def stream(self, sensor: Sequence[int], *, time_unit: str | None = None) -> "Stream":
        """For a camera of (width, height), whose events come piece by piece."""
        if (size := sensor_of(sensor)) is None:
            raise SettingError("sensor: a stream needs its camera's (width, height)")
        return Stream(self._model, self._settings, size, ReadOptions(time_unit=time_unit).time_unit)


class Stream:
    """Gives a result for each tick of sensor time, however the events are cut into pieces."""

    def __init__(
        self, model: Model, settings: RobotSettings, sensor: Sensor, unit: str | None
    ) -> None:
        self._model, self._settings, self._sensor = model, settings, sensor
        self._reader = ArrayReader(sensor, unit)
        self._chain: Chain | None = None
        self._last: Chunk | None = None

    def push(self, events: AnyEvents, *, until_us: int | None = None) -> list[StreamResult]:
        """The results that these events complete. A step back in time begins afresh.

        `until_us` is the camera's time now. With it, results go on while no events come.
        """
        checked, last = self._reader.read(events), self._last
        if len(checked):
            chunk = Chunk.of(checked, self._sensor)
        elif last:
            chunk = Chunk(checked, self._sensor, last.end_us, last.end_us, last.end_ns)
        else:
            return []
        restarted = bool(last and chunk.start_us < last.end_us - GAP_US)
        self._last = replace(
            chunk, end_us=max(chunk.end_us, until_us or chunk.end_us), restarted=restarted
        )
        self._chain = self._chain or Chain(self._model, self._settings, chunk.stamp_ns)
        return [self._result(step) for step in self._chain.push(self._last)]

    def close(self) -> list[StreamResult]:
        """The last results. Events pushed after this are a new stream."""
        chain, self._chain, self._last = self._chain, None, None
        return [self._result(step) for step in chain.close()] if chain else []

    def _result(self, step: Step) -> StreamResult:
        state, label, ranking, reason = step.decision
        threshold = self._settings.labeler.thresholds(self._model.spec.threshold)[0]
        return StreamResult(
            label or None, dict(ranking), threshold, reason or None, state.value, step.t_s
        )


def _recording(source: AnyPath | AnyEvents, options: ReadOptions) -> Recording:
    recording = recording_of(source, options)
    return with_rgb(recording) if isinstance(source, str | os.PathLike) else recording
