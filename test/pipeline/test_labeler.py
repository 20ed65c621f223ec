import pytest

from eventclip_ros.decision.scores import Scores
from eventclip_ros.decision.smoother import Smoother
from eventclip_ros.pipeline.labeler import Labeler
from eventclip_ros.spec.settings import LabelSettings
from eventclip_ros.spec.status import RecognizerStatus, WindowerStatus

ACTIVE = WindowerStatus(silent_s=0, scene="moving")


class Bench:
    """Feeds a labeler ten steps a second."""

    def __init__(self, **settings):
        self.labeler, self.now_s = Labeler(LabelSettings(**settings), 0), 0
        self.labeler.hear_model(threshold=0.5)

    def step(self, windower=ACTIVE, ready=True, **confidences):
        self.now_s += 0.1
        if windower is not None:
            self.labeler.hear_windower(windower, self.now_s)
        if ready is not None:
            self.labeler.hear_recognizer(RecognizerStatus(ready=ready), self.now_s)
        if confidences:
            scores = Scores(round(self.now_s * 1e9), "", tuple(confidences.items()))
            self.labeler.hear_scores(scores, self.now_s)
        decision = self.labeler.decide(self.now_s)
        return decision.label or decision.state.value

    def seeing_a_cat(self):
        assert [self.step(cat=0.9), self.step(cat=0.9)] == ["unknown", "cat"]
        return self


def test_a_label_is_harder_to_gain_than_to_keep():
    bench = Bench(smoothing_s=0)
    said = [bench.step(cat=c, dog=0.1) for c in (0.4, 0.6, 0.6, 0.4, 0.3, 0.4, 0.6)]
    assert said == ["unknown", "unknown", "cat", "cat", "unknown", "unknown", "unknown"]


def test_one_odd_result_does_not_change_the_label_but_a_new_scene_does():
    bench = Bench().seeing_a_cat()
    assert [bench.step(cat=0.1, dog=0.8), bench.step(cat=0.9, dog=0.1)] == ["cat", "cat"]
    assert [bench.step(cat=0.0, dog=1.0) for _ in range(3)][-1] == "dog"


def test_smoothing_goes_by_stamps_not_by_the_number_of_results():
    def after(stamps_ms):
        smoother = Smoother(0.2)
        smoother.update(Scores(0, "", (("cat", 0.0),)))
        return [smoother.update(Scores(ms * 10**6, "", (("cat", 1.0),))) for ms in stamps_ms][-1][
            0
        ][1]

    assert (
        after([200]) == pytest.approx(after([50, 100, 150, 200])) == pytest.approx(0.632, abs=1e-3)
    )


def test_it_is_starting_until_the_model_is_ready_then_stale_without_a_camera():
    bench = Bench()
    assert {bench.step(WindowerStatus(), ready=False) for _ in range(900)} == {"starting"}
    assert bench.step(WindowerStatus()) == "stale"


def test_a_node_that_never_starts_is_stale_in_the_end():
    bench = Bench()
    said = [bench.step(ready=None) for _ in range(400)]
    assert (said[0], said[-1]) == ("starting", "stale")


def test_a_still_scene_is_idle_and_its_label_is_forgotten():
    bench = Bench().seeing_a_cat()
    assert {bench.step(WindowerStatus(silent_s=0)) for _ in range(99)} == {"idle"}
    assert bench.step() == "unknown"


@pytest.mark.parametrize(
    "silence", [{"windower": None}, {"ready": None}, {"windower": ACTIVE.changed(silent_s=1)}]
)
def test_any_silence_is_stale_within_a_second_and_recovers(silence):
    bench = Bench().seeing_a_cat()
    assert [bench.step(**silence) for _ in range(9)][-1] == "stale"
    bench.seeing_a_cat()


def test_a_slow_model_is_not_stale_but_a_stuck_one_is():
    bench = Bench().seeing_a_cat()
    said = [bench.step() for _ in range(60)]
    assert (said[40], said[-1]) == ("cat", "stale")


def test_a_restart_of_the_stream_clears_the_label():
    assert Bench().seeing_a_cat().step(ACTIVE.changed(epoch=1)) == "unknown"


@pytest.mark.parametrize(("delay_s", "said"), [(1.5, "cat"), (3.0, "stale")])
def test_a_result_that_is_seconds_old_is_stale_and_a_fresh_one_recovers(delay_s, said):
    bench = Bench()

    def step(delay_s):
        stamp_ns = round(1e9 * (1000 + bench.now_s))
        bench.labeler.hear_scores(
            Scores(stamp_ns - round(1e9 * delay_s), "", (("cat", 0.9),)), bench.now_s
        )
        return bench.step(ACTIVE.changed(window_stamp_ns=stamp_ns))

    assert [step(delay_s) for _ in range(60)][-1] == said
    assert [step(0) for _ in range(3)][-1] == "cat"


def test_hold_keeps_a_label_in_a_still_scene_but_not_past_a_silence_or_a_restart():
    still = WindowerStatus(silent_s=0)
    bench = Bench(hold_s=2).seeing_a_cat()
    said = [bench.step(still) for _ in range(25)]
    assert (said[18], said[21]) == ("cat", "idle")
    assert Bench(hold_s=9).seeing_a_cat().step(still.changed(silent_s=1)) == "stale"
    assert Bench(hold_s=9).seeing_a_cat().step(still.changed(epoch=1)) == "idle"


@pytest.mark.parametrize(
    ("confidences", "reason"),
    [
        ({"cat": 0.4, "dog": 0.0}, "cat has 40%, and needs 50%"),
        ({"cat": 0.4, "dog": 0.3}, "cat and dog are too close"),
        ({"cat": 0.01}, "no label fits"),
        ({"cat": 0.9}, "not confirmed"),
    ],
)
def test_unknown_has_a_reason(confidences, reason):
    (bench := Bench()).step(**confidences)
    assert reason in bench.labeler.decide(bench.now_s).reason
