"""The three stages chained offline: what the robot would have said, had it skipped no window."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from eventclip_ros.decision.scores import Scores
from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.events.ticks import JITTER_US
from eventclip_ros.models.model import Model
from eventclip_ros.pipeline.labeler import Decision, Labeler
from eventclip_ros.pipeline.pairing import Pairer
from eventclip_ros.pipeline.recognizer import Recognizer
from eventclip_ros.pipeline.window import Window
from eventclip_ros.pipeline.windower import Windower
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.status import RecognizerStatus, WindowerStatus


class Step(NamedTuple):
    """One tick, at a time in seconds from the recording's start."""

    t_s: float
    window: Window | None
    scores: Scores | None
    decision: Decision


class Span(NamedTuple):
    """A time in which the state and the label stayed the same."""

    start_s: float
    end_s: float
    state: str
    label: str


class Replay:
    """Iterate once for the steps. `spans` grows meanwhile."""

    def __init__(self, recording: Recording, model: Model, settings: RobotSettings) -> None:
        self._pictures = recording.pictures() if model.spec.fuses else iter(())
        self._model, self._settings = model, settings
        self._chunks = recording.chunks()
        self._first = next(self._chunks)
        self.start_ns = self._first.stamp_ns - recording.lead_ns()
        self.spans: list[Span] = []

    def __iter__(self) -> Iterator[Step]:
        settings, pairer, coming = self._settings, Pairer(), next(self._pictures, None)
        windower = Windower(settings.windower, self._model.spec.framing)
        recognizer = Recognizer(self._model, history_s=settings.recognizer.history_s, cache=True)
        labeler = Labeler(settings.labeler, 0.0)
        labeler.hear_model(threshold=self._model.spec.threshold)
        origin_ns, t_s = self.start_ns, 0.0
        for chunk in self._to_the_last_tick(itertools.chain([self._first], self._chunks)):
            if chunk.restarted:  # Stamps may start again, but the timeline goes on.
                origin_ns = min(origin_ns, chunk.stamp_ns - round(t_s * 1e9))
            for stamp_ns, scene, window in windower.push(chunk):
                t_s = max(t_s, (stamp_ns - origin_ns) / 1e9)
                while coming and coming.arrived_ns <= stamp_ns:
                    pairer.hear_picture(coming)
                    coming = next(self._pictures, None)
                newest, scores = pairer.newest(stamp_ns), None
                labeler.hear_recognizer(RecognizerStatus(ready=True, sees_rgb=bool(newest)), t_s)
                status = WindowerStatus(silent_s=0.0, scene=scene, epoch=windower.epoch)
                labeler.hear_windower(status, t_s)
                if window:
                    pairer.hear_window(window, window.stamp_ns)
                    scores = recognizer.recognize(window, pairer.partner(window))
                elif newest:
                    scores = recognizer.recognize_still(newest._replace(stamp_ns=stamp_ns))
                if scores:
                    labeler.hear_scores(scores, t_s)
                decision = labeler.decide(t_s)
                self._extend_spans(t_s, decision)
                yield Step(t_s, window, scores, decision)

    def _to_the_last_tick(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """The chunks, then enough stillness for a tick to take the last events."""
        for chunk in chunks:
            yield chunk
        end_us = chunk.end_us + round(1e6 / self._settings.windower.rate_hz) + JITTER_US
        yield replace(chunk, events=Events.empty(), end_us=end_us, restarted=False)

    def _extend_spans(self, t_s: float, decision: Decision) -> None:
        if self.spans:
            self.spans[-1] = self.spans[-1]._replace(end_s=t_s)
        if not self.spans or self.spans[-1][2:] != (decision.state.value, decision.label):
            self.spans.append(Span(t_s, t_s, decision.state.value, decision.label))
