"""How the stable label of a stream stands to its annotations."""

import bisect
import itertools
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from eventclip_ros.datasets.annotations import Interval
from eventclip_ros.decision.hysteresis import StableLabel
from eventclip_ros.evaluation.results import Timeline
from eventclip_ros.pipeline.replay import Span
from eventclip_ros.spec.framing import PRESENT_S

GRACE_S = 1.0
"""A label that begins this soon after its interval is late, not false."""


def stream_metrics(timeline: Timeline, labels: Sequence[str]) -> dict[str, Any]:
    vocabulary = set(labels)
    known = [interval for interval in timeline.truth if interval.label in vocabulary]
    justified: set[Span] = set()
    delays_s, flickers = [], 0
    for start_s, end_s, label in known:
        spans = spans_within(timeline.said, start_s, end_s + GRACE_S)
        right = [span for span in spans if span.label == label]
        justified.update(span for span in right if span.start_s >= start_s)
        if right:
            delays_s.append(max(right[0].start_s - start_s, 0.0))
            after = [s.label for s in spans if right[0].start_s <= s.start_s < end_s]
            flickers += sum(a != b for a, b in itertools.pairwise(after))
    false_triggers = sum(1 for span in timeline.said if span.label and span not in justified)
    shown_s = sum(interval.end_s - interval.start_s for interval in known)
    overstays_s = list(_overstays_s(timeline, known))
    return {
        **dict(
            zip(("time_right", "time_wrong"), time_shares(timeline, timeline.said), strict=True)
        ),
        "rate_hz": timeline.rate_hz,
        "duration_s": timeline.duration_s,
        "detected": len(delays_s),
        "missed": len(known) - len(delays_s),
        "detection_delay_s": statistics.fmean(delays_s) if delays_s else None,
        "worst_detection_delay_s": max(delays_s, default=None),
        "overstays": sum(late_s > PRESENT_S + 1 / timeline.rate_hz for late_s in overstays_s),
        "worst_overstay_s": max(overstays_s, default=0.0),
        "false_triggers": false_triggers,
        "false_triggers_per_hour": 3600 * false_triggers / timeline.duration_s,
        "flicker_per_minute": 60 * flickers / shown_s if shown_s else None,
    }


def spans_within(said: Sequence[Span], start_s: float, end_s: float) -> Sequence[Span]:
    """The spans that hold at some time from `start_s` to before `end_s`."""
    first = max(bisect.bisect_right(said, start_s, key=lambda span: span.start_s) - 1, 0)
    return said[first : bisect.bisect_left(said, end_s, key=lambda span: span.start_s)]


def time_shares(timeline: Timeline, said: Sequence[Span]) -> tuple[float, float]:
    """Of the annotated time, that in which a right label stood, and that of a wrong one."""
    total_s = right_s = wrong_s = 0.0
    for start_s, end_s, shown in _stretches(timeline):
        total_s += end_s - start_s
        for span in spans_within(said, start_s, end_s):
            stood_s = max(min(span.end_s, end_s) - max(span.start_s, start_s), 0.0)
            if span.label in shown:
                right_s += stood_s
            elif span.label:
                wrong_s += stood_s
    return (right_s / total_s, wrong_s / total_s) if total_s else (0.0, 0.0)


def at_threshold(timeline: Timeline, threshold: float) -> list[Span]:
    """What would have been said, had this been the threshold."""
    settings, spans = timeline.settings, []
    stable = StableLabel(settings.confirmations)
    for moment, following in itertools.pairwise(timeline.moments):
        if not moment.best:
            stable = StableLabel(settings.confirmations)
        elif moment.is_new:
            stable.update(
                ((moment.best, moment.confidence),), threshold, threshold * settings.exit_ratio
            )
        spans.append(Span(moment.t_s, following.t_s, "", stable.label))
    return spans


def _stretches(timeline: Timeline) -> Iterator[tuple[float, float, list[str]]]:
    """The annotated time within the recording, cut wherever an interval begins or ends."""
    edges = [(a, True, label) for a, _, label in timeline.truth]
    edges += [(b, False, label) for _, b, label in timeline.truth]
    shown: list[str] = []
    ordered = sorted(edges, key=lambda edge: (edge[0], not edge[1]))
    for (t_s, begins, label), (next_s, *_) in itertools.pairwise(ordered):
        shown.append(label) if begins else shown.remove(label)
        if shown and (end_s := min(next_s, timeline.duration_s)) > max(t_s, 0):
            yield max(t_s, 0), end_s, shown


def _overstays_s(timeline: Timeline, known: Sequence[Interval]) -> Iterator[float]:
    """How long each label that stood as its object went stayed on, unless the object came back."""
    for _, end_s, label in known:
        for span in spans_within(timeline.said, end_s, end_s + 1e-6):
            if span.label == label:
                backs_s = (max(a, end_s) for a, b, name in known if name == label and b > end_s)
                yield max(min([span.end_s, *backs_s]) - end_s, 0.0)
