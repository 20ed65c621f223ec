"""The report's plots, as SVG."""

import io
import warnings
from collections import Counter
from collections.abc import Collection, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from eventclip_ros.evaluation.metrics import reliability
from eventclip_ros.evaluation.results import Outcome, Results, Timeline
from eventclip_ros.evaluation.stream_metrics import GRACE_S, at_threshold, spans_within, time_shares
from eventclip_ros.support.subsampling import thin_out

MOST_CLASSES = 24
_NO_LABEL = "(unknown)"
_RIGHT, _WRONG, _SHOWN, _UNKNOWN, _INK = "#1b7f5c", "#d1495b", "#c9d6e8", "#e3b23c", "#2b5fa8"
# Text stays text: the browser draws it in any script, and a `$` in a label starts no formula.
STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10,
    "svg.hashsalt": "eventclip",
}


def as_svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="svg", bbox_inches="tight", metadata={"Date": None})
    return buffer.getvalue()


def _short(label: str) -> str:
    return label if len(label) <= 24 else f"{label[:23]}…"


def confusion_plot(outcomes: Sequence[Outcome], labels: Collection[str]) -> Figure:
    """All classes, or those of the most frequent confusions if there are too many.

    Things outside the vocabulary share one row, which has the labels that they were given.
    """
    pairs = Counter(
        (o.truth, o.best or "(no window)")
        if o.truth in labels
        else (_NO_LABEL, o.label or _NO_LABEL)
        for o in outcomes
    )
    by_confusion = sorted(pairs, key=lambda pair: (pair[0] == pair[1], -pairs[pair], pair))
    names = sorted(
        list(dict.fromkeys(name for pair in by_confusion for name in pair))[:MOST_CLASSES]
    )
    totals = Counter(truth for truth, _ in pairs.elements())
    truths = [name for name in names if totals[name]]
    counts = np.array([[pairs[truth, best] for best in names] for truth in truths])
    rest = np.array([totals[truth] for truth in truths]) - counts.sum(1)
    if rest.any():
        counts, names = np.c_[counts, rest], [*names, "(others)"]
    shares = counts / counts.sum(1, keepdims=True)

    side = min(2.2 + 0.3 * len(names), 7.0)
    figure = Figure((side, side))
    axes = figure.subplots()
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    axes.set_xticks(
        np.arange(len(names)) + 0.5,
        map(_short, names),
        rotation=50,
        ha="right",
        rotation_mode="anchor",
    )
    axes.set_yticks(np.arange(len(truths)) + 0.5, map(_short, truths))
    axes.set(xlabel="best label", ylabel="truth", aspect="equal", ylim=(len(truths), 0))
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(
            column + 0.5,
            row + 0.5,
            str(counts[row, column]),
            ha="center",
            va="center",
            color=colour,
            size=9,
        )
    return figure


def reliability_plot(outcomes: Sequence[Outcome]) -> Figure:
    samples, confidence, accuracy = np.array(reliability(outcomes)).T
    figure = Figure((3.8, 3.8))
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color="#999", linewidth=1)
    axes.scatter(
        confidence,
        accuracy,
        14 + 300 * samples / samples.sum(),
        color=_INK,
        clip_on=False,
        zorder=3,
    )
    axes.set(xlabel="confidence", ylabel="share that is right", xlim=(0, 1), ylim=(0, 1))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def timeline_plot(timeline: Timeline) -> Figure:
    """A row for each label, with what was said drawn over what was shown."""
    right = {
        span
        for start_s, end_s, label in timeline.truth
        for span in spans_within(timeline.said, start_s, end_s + GRACE_S)
        if span.label == label
    }
    named = [interval.label for interval in timeline.truth] + [
        s.label for s in timeline.said if s.label
    ]
    labels = list(dict.fromkeys(named))[: 2 * MOST_CLASSES]
    figure = Figure((10.5, 1.0 + 0.3 * (len(labels) + 1)))
    axes = figure.subplots()
    for row, label in enumerate([*labels, ""]):
        shown = [(a, b - a) for a, b, name in timeline.truth if name == label]
        axes.broken_barh(shown, (row - 0.42, 0.84), color=_SHOWN)
        said = [s for s in timeline.said if s.label == label and (label or s.state == "unknown")]
        colours = [_UNKNOWN if not label else _RIGHT if span in right else _WRONG for span in said]
        bars = [(span.start_s, span.end_s - span.start_s) for span in said]
        axes.broken_barh(bars, (row - 0.2, 0.4), color=colours, linewidth=0.8)
    axes.set_yticks(range(len(labels) + 1), [*map(_short, labels), "(unknown)"])
    axes.set(xlabel="seconds", xlim=(0, timeline.duration_s), ylim=(len(labels) + 0.6, -0.6))
    keys = {"shown": _SHOWN, "said rightly": _RIGHT, "said wrongly": _WRONG, "unknown": _UNKNOWN}
    _add_legend(axes, keys)
    return figure


def confidence_plot(timeline: Timeline, threshold: float) -> Figure:
    """The best label's confidence at each tick, coloured by whether that label was in view."""
    moments = [moment for moment in thin_out(timeline.moments, 4000) if moment.best]
    colours = [
        _RIGHT
        if any(a <= t_s <= b + GRACE_S and name == best for a, b, name in timeline.truth)
        else _WRONG
        for t_s, best, *_ in moments
    ]
    figure = Figure((10.5, 2.2))
    axes = figure.subplots()
    axes.scatter(
        [m.t_s for m in moments], [m.confidence for m in moments], 7, colours, clip_on=False
    )
    axes.axhline(threshold, color="#333", linewidth=1, linestyle="--")
    axes.set(xlabel="seconds", ylabel="confidence", xlim=(0, timeline.duration_s), ylim=(0, 1))
    _add_legend(axes, {"the best label is right": _RIGHT, "it is wrong": _WRONG})
    return figure


def sweep_plot(results: Results) -> Figure:
    """What other thresholds would have given."""
    thresholds, timeline = np.linspace(0.05, 0.99, 25).tolist(), results.timeline
    if timeline:
        shares = [time_shares(timeline, at_threshold(timeline, t)) for t in thresholds]
    else:
        confidences, right = np.array(
            [(o.confidence, o.best == o.truth) for o in results.outcomes]
        ).T
        shares = [
            ((right * (confidences >= t)).mean(), ((1 - right) * (confidences >= t)).mean())
            for t in thresholds
        ]
    figure = Figure((5.5, 3.0))
    axes = figure.subplots()
    for own, colour in zip(zip(*shares, strict=True), (_RIGHT, _WRONG), strict=True):
        axes.plot(thresholds, own, color=colour, clip_on=False)
    axes.axvline(results.threshold, color="#333", linewidth=1, linestyle="--")
    what = "share of the time" if timeline else "share of the samples"
    axes.set(xlabel="threshold", ylabel=what, xlim=(0, 1), ylim=(0, 1))
    _add_legend(axes, {"right label": _RIGHT, "wrong label": _WRONG})
    return figure


def _add_legend(axes: Axes, colours: dict[str, str]) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    handles = [Patch(color=colour, label=name) for name, colour in colours.items()]
    axes.legend(handles=handles, ncols=4, loc="lower left", bbox_to_anchor=(0, 1), frameon=False)
