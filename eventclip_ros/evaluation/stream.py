"""Evaluation on one long recording with annotated intervals."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Sequence

from eventclip_ros.datasets.annotations import Interval
from eventclip_ros.evaluation.results import WORST, Moment, Outcome, Results, Timeline, spelled_as
from eventclip_ros.evaluation.vocabulary import count_trained_on
from eventclip_ros.frames.view import View
from eventclip_ros.models.model import Model
from eventclip_ros.pipeline.replay import Replay, Step
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.framing import PRESENT_S
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.support.errors import RecordingError
from eventclip_ros.support.progress import progress
from eventclip_ros.support.subsampling import Reservoir, middles

# No recording lasts three years, so a larger time is a date.
_DATE_S = 1e8

_log = logging.getLogger(__name__)


class _Tally:
    """What the model said during one interval."""

    def __init__(self, interval: Interval, *, needs_half: bool) -> None:
        self.interval, self._needs_half = interval, needs_half
        self.views: list[View] = []
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._labels: Counter[str] = Counter()
        self._windows = 0

    def add(self, step: Step) -> None:
        self._labels[step.decision.label] += 1
        if step.scores:
            self._windows += 1
            for label, confidence in step.scores.ranking:
                self._sums[label] += confidence
            start_s, end_s, _ = self.interval
            if (
                step.window
                and len(self.views) < 3
                and step.t_s >= start_s + (end_s - start_s) * len(self.views) / 3
            ):
                self.views.append(step.window.view)

    def outcome(self) -> Outcome:
        """The mean scores, and the label that stood longest. The right one needs half the time."""
        best = sorted(self._sums.items(), key=lambda item: -item[1])[:5]
        ranking = tuple((label, total / self._windows) for label, total in best)
        start_s, end_s, truth = self.interval
        label, ticks = next(
            ((name, n) for name, n in self._labels.most_common() if name), (None, 0)
        )
        if label == truth and 2 * ticks < self._labels.total() and self._needs_half:
            label = None
        return Outcome(f"{start_s:.3f} to {end_s:.3f} s", truth, ranking, label)


def evaluate_stream(
    recording: Recording, annotations: Sequence[Interval], model: Model, settings: RobotSettings
) -> Results:
    """Replay the nodes' stages, and count each interval as a sample."""
    replay, results = Replay(recording, model, settings), Results(model.spec.labels)
    truths = spelled_as(model.spec.labels, (interval.label for interval in annotations))
    origin_s = replay.start_ns / 1e9 if annotations[0].start_s > _DATE_S else 0.0
    intervals = [Interval(a - origin_s, b - origin_s, truths[label]) for a, b, label in annotations]

    def close(tally: _Tally) -> None:
        results.outcomes.append(outcome := tally.outcome())
        results.views[outcome.name] = tally.views
        if len(results.views) > 24:  # Memory must not grow with the number of intervals.
            results.views = {o.name: results.views.get(o.name, []) for o in results.worst()}

    needs_half = not model.spec.framing.clip  # An action is named only as it ends.
    # An action is named after its end, which may be in the next interval.
    lag_s = PRESENT_S * model.spec.framing.finds_actions
    moments, silences = [], Reservoir[tuple[float, str, str, View]](4 * WORST)
    waiting, tallies, t_s = deque(i for i in intervals if i.end_s > 0), [], 0.0
    with progress("Replaying", max(interval.end_s for interval in intervals)) as report:
        for step in replay:
            t_s = step.t_s
            while waiting and waiting[0].start_s + lag_s < t_s:
                tallies.append(_Tally(waiting.popleft(), needs_half=needs_half))
            for tally in list(tallies):
                if t_s <= tally.interval.end_s + 1.5 * lag_s:
                    tally.add(step)
                else:
                    tallies.remove(tally)
                    close(tally)
            _, label, ranking, reason = step.decision
            moments.append(
                Moment(
                    t_s,
                    *(ranking[0] if ranking else ("", 0.0)),
                    bool(step.scores and not step.scores.repeated),
                )
            )
            if tallies and step.window and not label:
                silent = t_s, tallies[0].interval.label, reason, step.window.view
                silences.offer(lambda: silent)  # noqa: B023 (called at once)
            report(t_s)
    tallies += (_Tally(own, needs_half=needs_half) for own in waiting if own.start_s < t_s)
    for tally in tallies:
        close(tally)

    inside = [interval for interval in intervals if interval.end_s > 0 and interval.start_s < t_s]
    outside = f"{len(intervals) - len(inside)} intervals lie outside the recording's {t_s:.1f} s"
    if not inside:
        raise RecordingError(
            f"{outside}.\nGive their times in seconds from its start, or since 1970."
        )
    if (last_s := max(interval.end_s for interval in inside)) > 1.5 * t_s + 2:
        raise RecordingError(
            f"an interval ends at {last_s:g} s, far past the recording's end at {t_s:.1f} s.\n"
            "Give the times in seconds, or their unit in the headings, as in start_ms."
        )
    if len(inside) < len(intervals):
        _log.warning("Not counted: %s", outside)
    labeler = settings.labeler.changed(confirmations=1) if lag_s else settings.labeler
    results.timeline = Timeline(
        inside, replay.spans, t_s, settings.windower.rate_hz, moments, labeler
    )
    results.silences = middles(silences.kept, WORST)
    results.threshold = settings.labeler.thresholds(model.spec.threshold)[0]
    results.trained_on = count_trained_on([recording.path], model.spec)
    return results
