"""Accuracy and calibration of samples, and the timing of labels in a stream."""

import bisect
import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from eventclip_ros.evaluation.results import Outcome, Results
from eventclip_ros.evaluation.stream_metrics import stream_metrics

CALIBRATION_BINS = 15


class Bin(NamedTuple):
    """Samples of about the same confidence."""

    samples: int
    confidence: float
    accuracy: float


def summarise(results: Results) -> dict[str, Any]:
    """The figures as plain JSON values. Shares are fractions, and None where nothing counts."""
    known, vocabulary = results.known, set(results.labels)
    unknown = [outcome for outcome in results.outcomes if outcome.truth not in vocabulary]
    by_truth = defaultdict(list)
    for outcome in known:
        by_truth[outcome.truth].append(outcome.best == outcome.truth)
    summary = {
        "samples": len(known),
        "top1": _mean([o.best == o.truth for o in known]),
        "top1_interval": wilson_interval(sum(o.best == o.truth for o in known), len(known)),
        "top5": _mean([o.truth in dict(o.ranking) for o in known]),
        "ece": calibration_error(known),
        "labelled_rightly": _mean([o.label == o.truth for o in known]),
        "labelled_wrongly": _mean([o.label not in (None, o.truth) for o in known]),
        "per_class": {
            k: {"samples": len(v), "top1": _mean(v)} for k, v in sorted(by_truth.items())
        },
        "unknown_samples": len(unknown),
        "unknown_labelled": _mean([o.label is not None for o in unknown]),
        "auroc": auroc([o.confidence for o in known], [o.confidence for o in unknown]),
        "threshold": results.threshold,
        "trained_on": results.trained_on,
        "unreadable": len(results.unreadable),
        "unreadable_files": results.unreadable,
    }
    return summary | (stream_metrics(results.timeline, results.labels) if results.timeline else {})


def wilson_interval(hits: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share, which stays sound near 0 and 1 and for few samples."""
    z = statistics.NormalDist().inv_cdf(0.975)
    middle = (hits + z * z / 2) / (total + z * z)
    half = z * math.sqrt(hits * (total - hits) / max(total, 1) + z * z / 4) / (total + z * z)
    return max(middle - half, 0.0), min(middle + half, 1.0)


def auroc(known: Sequence[float], unknown: Sequence[float]) -> float | None:
    """The chance that a known sample has more confidence than an unknown one. A tie is half."""
    ranked = sorted(unknown)
    below = sum(bisect.bisect_left(ranked, c) + bisect.bisect_right(ranked, c) for c in known)
    return below / 2 / len(known) / len(unknown) if known and unknown else None


def reliability(outcomes: Sequence[Outcome]) -> list[Bin]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[min(int(outcome.confidence * CALIBRATION_BINS), CALIBRATION_BINS - 1)].append(
            outcome
        )
    return [
        Bin(
            len(group),
            statistics.fmean(o.confidence for o in group),
            statistics.fmean(o.best == o.truth for o in group),
        )
        for _, group in sorted(groups.items())
    ]


def calibration_error(outcomes: Sequence[Outcome]) -> float | None:
    gaps = sum(b.samples * abs(b.accuracy - b.confidence) for b in reliability(outcomes))
    return gaps / len(outcomes) if outcomes else None


def _mean(values: Sequence[float]) -> float | None:
    return statistics.fmean(values) if values else None
