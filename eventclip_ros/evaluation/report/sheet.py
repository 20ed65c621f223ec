"""An evaluation as rows: the figures for people, and a CSV of the samples for scripts."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from eventclip_ros.evaluation.results import Results
from eventclip_ros.recordings.delimited import as_cell
from eventclip_ros.support.atomic import draft_of

# Key, name, format, meaning.
_FIGURES = (
    ("time_right", "time right", "{:.1%}", "of the annotated time, the right label stood"),
    ("time_wrong", "time wrong", "{:.1%}", "of the annotated time, a wrong label stood"),
    ("trained_on", "trained on", "{:,}", "recordings that the model has learnt: these flatter it"),
    ("threshold", "threshold", "{:.0%}", "the confidence that gives a label"),
    ("samples", "samples", "{:,}", "recordings or intervals whose label is in the vocabulary"),
    ("top1", "top-1", "{:.1%}", "the best label is right, however low its confidence"),
    (
        "top1_interval",
        "95% interval",
        "{0[0]:.1%} to {0[1]:.1%}",
        "where top-1 lies, given this many samples",
    ),
    ("top5", "top-5", "{:.1%}", "the right label is among the best five"),
    ("ece", "calibration error", "{:.3f}", "mean gap between confidence and accuracy"),
    ("labelled_rightly", "labelled rightly", "{:.1%}", "a behaviour would get the right label"),
    ("labelled_wrongly", "labelled wrongly", "{:.1%}", "a behaviour would get a wrong label"),
    ("unknown_samples", "unknown samples", "{:,}", "their label is not in the vocabulary"),
    (
        "unknown_labelled",
        "unknown labelled",
        "{:.1%}",
        "unknown samples that got a label all the same",
    ),
    ("auroc", "AUROC", "{:.3f}", "how well confidence tells known from unknown"),
    ("unreadable", "unreadable", "{:,}", "files that are in no other figure"),
    ("rate_hz", "inference rate", "{:g} Hz", "with no window skipped"),
    ("missed", "missed", "{:,}", "intervals whose label never came"),
    (
        "detection_delay_s",
        "detection delay",
        "{:.2f} s",
        "mean time to the right label, less the model's own",
    ),
    ("overstays", "stayed too long", "{:,}", "labels that outlasted their object by over 0.5 s"),
    (
        "false_triggers_per_hour",
        "false triggers",
        "{:.1f} per hour",
        "labels that began with no such object there",
    ),
    (
        "flicker_per_minute",
        "label flicker",
        "{:.1f} per minute",
        "changes after the right label, with the object still there",
    ),
)


def figure_rows(summary: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Name, value and meaning of each figure that applies."""
    return [
        (name, layout.format(summary[key]), meaning)
        for key, name, layout, meaning in _FIGURES
        if summary.get(key) is not None
        and (summary[key] or key not in ("unknown_samples", "unreadable", "trained_on"))
    ]


def write_csv(path: Path, results: Results) -> None:
    with draft_of(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(("sample", "truth", "best", "confidence", "correct", "label", "error"))
        for o in results.outcomes:
            texts = [as_cell(text or "") for text in (o.name, o.truth, o.best, o.label)]
            writer.writerow(
                (*texts[:3], f"{o.confidence:.4f}", int(o.best == o.truth), texts[3], "")
            )
        writer.writerows(("",) * 6 + (as_cell(problem),) for problem in results.unreadable)


def box_rows(summary: dict[str, Any]) -> list[tuple[str, str, str]]:
    """As `figure_rows`, for boxes and for tracks."""
    shares = (
        ("ap50", "AP50", "mean average precision, at an IoU of 0.5"),
        ("ap", "AP", "the same, over IoUs from 0.5 to 0.95"),
        ("idf1", "IDF1", "of all boxes match, under one id for each object"),
    )
    return [
        *(
            (name, f"{summary[key]:.1%}", why)
            for key, name, why in shares
            if summary.get(key) is not None
        ),
        ("hits", f"{summary['hits']:,}", f"at the threshold of {summary['threshold']:.0%}"),
        ("misses", f"{summary['misses']:,}", "true boxes that nothing matched"),
        ("false boxes", f"{summary['false_boxes']:,}", "that matched no true one"),
    ]
