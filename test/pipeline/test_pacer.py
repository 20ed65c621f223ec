"""The model runs seldom on a steady scene, and a repeated result claims nothing new."""

import pytest

from eventclip_ros.decision.scores import Scores
from eventclip_ros.events.events import Events
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.labeler import Labeler
from eventclip_ros.pipeline.recognizer import Recognizer
from eventclip_ros.pipeline.windower import Windower
from eventclip_ros.spec.settings import LabelSettings, RecognizerSettings, WindowerSettings
from eventclip_ros.spec.status import RecognizerStatus, WindowerStatus
from support.events import SMALL, chunks_of, shape_events


@pytest.fixture(scope="module")
def model(tiny_backbone):
    return load_model(RecognizerSettings(backbone=tiny_backbone, labels="a,b"))


@pytest.fixture(scope="module")
def windows(model):
    """A ring for 6 s, and then a post."""
    events = Events.join(
        [shape_events(90_000, 0, 6.0), shape_events(15_000, 2, 1.0, start_us=6 * 10**6)]
    )
    ticks = Windower(WindowerSettings(), model.spec.framing).push(*chunks_of(events, SMALL))
    return [tick.window for tick in ticks if tick.window]


def new_at(stage, windows):
    return [own.t_last_us / 1e6 for own in windows if not stage.recognize(own).repeated]


def test_a_steady_scene_is_seldom_encoded_and_a_new_one_at_once(model, windows):
    times_s = new_at(Recognizer(model, history_s=-1, economise=True), windows)
    assert 2 <= sum(2 < t_s < 6 for t_s in times_s) <= 8
    assert any(6.01 < t_s < 6.21 for t_s in times_s)


@pytest.mark.parametrize("options", [{"history_s": -1}, {"history_s": 0.3, "economise": True}])
def test_without_economy_or_with_a_set_history_every_window_is_new(model, windows, options):
    assert len(new_at(Recognizer(model, **options), windows)) == len(windows)


def test_a_repeat_stands_only_while_the_scene_is_the_same(model, windows):
    stage = Recognizer(model, history_s=-1)
    ranking = stage.recognize(windows[10]).ranking
    assert stage.repeat(windows[13]).ranking == ranking != ()
    assert [confidence for _, confidence in stage.repeat(windows[-1]).ranking] == [0, 0]


def test_a_repeat_confirms_nothing():
    labeler = Labeler(LabelSettings(), 0)
    labeler.hear_model(threshold=0.5)
    labeler.hear_recognizer(RecognizerStatus(ready=True), 0)
    labeler.hear_windower(WindowerStatus(silent_s=0, scene="moving"), 0)
    labels = []
    for n, repeated in enumerate([False, True, True, False]):
        labeler.hear_scores(Scores(n * 10**8, "", (("cat", 0.9),), repeated), 0)
        labels.append(labeler.decide(0).label)
    assert labels == ["", "", "", "cat"]
