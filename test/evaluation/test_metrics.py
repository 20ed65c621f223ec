import pytest

from eventclip_ros.datasets.annotations import Interval
from eventclip_ros.evaluation.metrics import summarise, wilson_interval
from eventclip_ros.evaluation.results import Moment, Outcome, Results, Timeline
from eventclip_ros.evaluation.stream_metrics import at_threshold, stream_metrics, time_shares
from eventclip_ros.pipeline.replay import Span


def test_accuracy_ignores_rejection_and_unknown_classes():
    outcomes = [
        Outcome("1", "cat", (("cat", 0.9), ("dog", 0.1)), "cat"),
        Outcome("2", "cat", (("dog", 0.9), ("cat", 0.1)), "dog"),
        Outcome("3", "dog", (("dog", 0.4),), None),
        Outcome("4", "dog", (), None),
        Outcome("5", "emu", (("cat", 1.0),), "cat"),
    ]
    summary = summarise(Results(("cat", "dog"), outcomes))
    keys = ("samples", "top1", "top5", "labelled_rightly", "labelled_wrongly", "unknown_samples")
    assert [summary[key] for key in keys] == [4, 0.5, 0.75, 0.25, 0.25, 1]
    assert (summary["unknown_labelled"], summary["auroc"]) == (1, 0)
    assert summary["ece"] == pytest.approx((2 * 0.4 + 0.6 + 0) / 4)
    assert summary["per_class"]["cat"] == {"samples": 2, "top1": 0.5}


def test_the_interval_is_wilsons():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_delay_false_triggers_and_flicker():
    truth = [
        Interval(10, 20, "cat"),
        Interval(30, 40, "dog"),
        Interval(50, 51, "dog"),
        Interval(60, 69, "emu"),
    ]
    changes = [
        (0, ""),
        (10.5, "cat"),
        (14, ""),
        (15, "cat"),
        (20.4, ""),
        (31, "cat"),
        (33, ""),
        (51.5, "dog"),
        (52, ""),
        (61, "dog"),
        (62, ""),
    ]
    ends = [t for t, _ in changes[1:]] + [1800]
    said = [Span(t, end, "", label) for (t, label), end in zip(changes, ends, strict=True)]
    metrics = stream_metrics(Timeline(truth, said, 1800, 10), ("cat", "dog"))
    assert (metrics["detected"], metrics["missed"], metrics["detection_delay_s"]) == (2, 1, 1.0)
    assert metrics["false_triggers_per_hour"] == 4
    assert metrics["flicker_per_minute"] == pytest.approx(2 / (21 / 60))
    assert (metrics["overstays"], metrics["worst_overstay_s"]) == (0, pytest.approx(0.4))


def test_time_is_shared_out_among_right_wrong_and_no_label():
    truth = [Interval(0, 10, "cat"), Interval(8, 12, "dog"), Interval(14, 99, "emu")]
    said = [
        Span(0, 2, "", ""),
        Span(2, 13, "", "cat"),
        Span(13, 16, "", "dog"),
        Span(16, 22, "", ""),
    ]
    metrics = stream_metrics(Timeline(truth, said, 22, 10), ("cat", "dog"))
    assert (metrics["time_right"], metrics["time_wrong"]) == pytest.approx((8 / 20, 4 / 20))
    assert (metrics["overstays"], metrics["worst_overstay_s"]) == (1, 3)


def test_the_sweep_says_what_another_threshold_would_have():
    moments = [
        Moment(t, "cat", confidence, True) for t, confidence in enumerate([0.6, 0.6, 0.9, 0.9, 0.9])
    ]
    timeline = Timeline([Interval(0, 4, "cat")], [], 4, 1, moments)
    assert [time_shares(timeline, at_threshold(timeline, t))[0] for t in (0.5, 0.8, 0.95)] == [
        0.75,
        0.25,
        0,
    ]
