"""The three stages chained offline: what the robot would have said, had it skipped no window."""

import itertools
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import torch

from eventclip_ros.decision.scores import Scores
from eventclip_ros.decision.watchdog import State
from eventclip_ros.events.events import GAP_US, Chunk, Events
from eventclip_ros.events.slicing.by_tick import JITTER_US
from eventclip_ros.models.model import Model
from eventclip_ros.models.runtime.threads import using_threads
from eventclip_ros.pipeline.labeler import Decision, Labeler
from eventclip_ros.pipeline.liveness import Liveness
from eventclip_ros.pipeline.pairing import Pairer
from eventclip_ros.pipeline.recognizer import Recognizer
from eventclip_ros.pipeline.window import Window
from eventclip_ros.pipeline.windower import Tick, Windower
from eventclip_ros.recordings.pictures import pictures_within
from eventclip_ros.recordings.recording import Picture, Recording
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.status import RecognizerStatus
from eventclip_ros.spec.tracks import Track, Tracks

if TYPE_CHECKING:
    from eventclip_ros.pipeline.scene_recognizer import SceneRecognizer


class Step(NamedTuple):
    """One tick, at a time in seconds from the recording's start."""

    t_s: float
    window: Window | None
    scores: Scores | None
    decision: Decision


class Sight(NamedTuple):
    """The tracks that are given out at one moment."""

    t_s: float
    tracks: list[Track]
    decision: Decision


class Span(NamedTuple):
    """A time in which the state and the label stayed the same."""

    start_s: float
    end_s: float
    state: str
    label: str


class Chain:
    """Takes chunks, and gives a step for each tick. Time is that of the stamps."""

    def __init__(
        self,
        model: Model,
        settings: RobotSettings,
        start_ns: int,
        pictures: Iterator[Picture] | None = None,
        *,
        of_packets: bool = False,
        cache: bool = False,
        recognizer: "SceneRecognizer | None" = None,
    ) -> None:
        """With `of_packets`, a gap between two chunks means that the camera was silent."""
        self._settings, self._of_packets = settings, of_packets
        self._recognizer = recognizer or Recognizer(
            model,
            history_s=settings.recognizer.history_s,
            economise=settings.recognizer.economise,
            cache=cache,
        )
        self._windower = Windower(
            settings.windower,
            self._recognizer.framing,
            of_packets=of_packets,
            on_tracks=self._follow,
        )
        self._status = RecognizerStatus(
            ready=True, detects=bool(recognizer), names_actions=model.spec.framing.finds_actions
        )
        self._results: deque[tuple[float, Tracks]] = deque()
        self.sights: deque[Sight] = deque()
        """With detection on, these gather until they are taken."""
        self._labeler = Labeler(settings.labeler, 0.0)
        self._labeler.hear_model(threshold=self._recognizer.threshold)
        self._pairer, self._pictures = Pairer(), pictures or iter(())
        self._coming = next(self._pictures, None)
        self._origin_ns, self._t_s = start_ns, 0.0
        self._last: Chunk | None = None
        self._tick = Tick(start_ns, "still", None)

    def push(self, chunk: Chunk) -> Iterator[Step]:
        last, self._last = self._last, chunk
        if self._of_packets and last and chunk.stamp_ns - last.end_ns > 1000 * GAP_US:
            yield from self._silence(last.end_ns, chunk.stamp_ns)
        if chunk.restarted:  # Stamps may start again, but the timeline goes on.
            self._origin_ns = min(self._origin_ns, chunk.stamp_ns - round(self._t_s * 1e9))
        for tick in self._windower.push(chunk):
            self._tick = tick
            yield self._step(tick, 0.0)

    def close(self) -> Iterator[Step]:
        """Enough stillness for a tick to take the last events."""
        if last := self._last:
            end_us = last.end_us + round(1e6 / self._settings.windower.rate_hz) + JITTER_US
            end_us += GAP_US * self._status.names_actions  # An action must be seen to have ended.
            yield from self.push(
                Chunk(Events.empty(), last.sensor, last.end_us, end_us, last.end_ns)
            )

    def _follow(self, tracks: Tracks) -> None:
        """A result takes effect one period after its window, as if the model took that long."""
        t_s = max(self._t_s, (tracks.stamp_ns - self._origin_ns) / 1e9)
        while self._results and self._results[0][0] <= t_s + 1e-3:
            self._windower.hear(self._results.popleft()[1])
            tracks = self._windower.tracks(tracks.stamp_ns)
        self._labeler.hear_recognizer(self._status, t_s)
        self._labeler.hear_windower(self._windower.status(self._tick.scene, 0.0), t_s)
        self._labeler.hear_tracks(tracks)
        self.sights.append(Sight(t_s, self._labeler.tracks, self._labeler.decide(t_s)))

    def _silence(self, start_ns: int, end_ns: int) -> Iterator[Step]:
        """The heartbeats go on, until the state is stale. It stays so to the end."""
        liveness, period_ns = Liveness(self._settings.windower), 100_000_000
        liveness.hear_chunk(0.0)
        for stamp_ns in range(start_ns + period_ns, end_ns, period_ns):
            quiet_s = (stamp_ns - start_ns) / 1e9
            scene = "still" if liveness.is_still(quiet_s) else self._tick.scene
            yield (step := self._step(Tick(stamp_ns, scene, None), liveness.silent_s(quiet_s)))
            if step.decision.state is State.STALE:
                yield self._step(Tick(end_ns, scene, None), liveness.silent_s(quiet_s))
                return

    def _step(self, tick: Tick, silent_s: float | None) -> Step:
        (stamp_ns, scene, window), pairer, labeler = tick, self._pairer, self._labeler
        t_s = self._t_s = max(self._t_s, (stamp_ns - self._origin_ns) / 1e9)
        while self._coming and self._coming.arrived_ns <= stamp_ns:
            pairer.hear_picture(self._coming)
            self._coming = next(self._pictures, None)
        newest, scores = pairer.newest(stamp_ns), None
        status = self._windower.status(scene, silent_s)
        self._status = self._status.changed(sees_rgb=bool(newest))
        labeler.hear_recognizer(self._status, t_s)
        labeler.hear_windower(status, t_s)
        if window:
            pairer.hear_window(window, window.stamp_ns)
            scores = self._recognizer.recognize(window, pairer.picture_for(window))
        elif newest and scene != "moving":
            scores = self._recognizer.recognize_still(newest._replace(stamp_ns=stamp_ns), status)
        if scores:
            labeler.hear_scores(scores, t_s)
        if scores and (tracks := self._recognizer.tracks):
            self._results.append((t_s + 1 / self._settings.windower.rate_hz, tracks))
        if (decision := labeler.decide(t_s)).state is State.STALE:
            self._windower.forget_tracks()
        if self._status.detects and silent_s:
            self.sights.append(Sight(t_s, labeler.tracks, decision))
        return Step(t_s, window, scores, decision)


class Replay:
    """A recording through the chain. Iterate once for the steps. `spans` grows meanwhile."""

    def __init__(
        self,
        recording: Recording,
        model: Model,
        settings: RobotSettings,
        recognizer: "SceneRecognizer | None" = None,
    ) -> None:
        chunks = recording.chunks()
        first = next(chunks)
        self._chunks = itertools.chain([first], chunks)
        self.start_ns = first.stamp_ns - recording.lead_ns()
        self.spans: list[Span] = []
        pictures = None
        if model.spec.fuses:
            pictures = pictures_within(recording.pictures(), settings.windower.region, first.sensor)
        self._chain = Chain(
            model,
            settings,
            self.start_ns,
            pictures,
            of_packets=recording.of_packets,
            cache=True,
            recognizer=recognizer,
        )
        self.sights = self._chain.sights
        sparing = settings.recognizer.economise and not (settings.recognizer.threads or recognizer)
        self._threads = model.stream_threads if sparing else torch.get_num_threads()

    def __iter__(self) -> Iterator[Step]:
        with using_threads(self._threads):
            yield from self._steps()

    def _steps(self) -> Iterator[Step]:
        steps = (step for chunk in self._chunks for step in self._chain.push(chunk))
        for step in itertools.chain(steps, self._chain.close()):
            said = step.decision.state.value, step.decision.label
            if self.spans:
                self.spans[-1] = self.spans[-1]._replace(end_s=step.t_s)
            if not self.spans or self.spans[-1][2:] != said:
                self.spans.append(Span(step.t_s, step.t_s, *said))
            yield step
