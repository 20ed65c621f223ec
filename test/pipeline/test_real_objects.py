"""Real objects that turn before a real camera, with the default's weights. Train split only."""

from pathlib import Path

import pytest

from eventclip_ros.datasets.annotations import Interval
from eventclip_ros.datasets.taught import save_examples
from eventclip_ros.datasets.training_set import plan_teaching
from eventclip_ros.evaluation.metrics import summarise
from eventclip_ros.evaluation.stream import evaluate_stream
from eventclip_ros.events.events import Events
from eventclip_ros.models.store import load_model
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.settings import RecognizerSettings, WindowerSettings
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.training.train import train_folder
from support.events import all_events, chunks_of

pytestmark = pytest.mark.slow
SENSOR, SECONDS = Sensor(128, 128), 3


@pytest.fixture(scope="module")
def part(data):
    def three_seconds(name, start_s=4):
        events = all_events(open_recording(data / f"turntable/train/{name}/1.aedat").chunks())
        events = events.shifted(-int(events.t_us[0]) - start_s * 10**6)
        return events[(events.t_us >= 0) & (events.t_us < SECONDS * 10**6)]

    return three_seconds


@pytest.fixture(scope="module")
def shown(part):
    """The figures for some objects that follow each other without a pause."""

    def figures(model, **truths):
        events = Events.join(
            [part(name).shifted(n * SECONDS * 10**6) for n, name in enumerate(truths)]
        )
        intervals = [
            Interval(n * SECONDS, (n + 1) * SECONDS, truth)
            for n, truth in enumerate(truths.values())
        ]
        recording = Recording(Path("absent"), "test", lambda: iter(chunks_of(events, SENSOR)))
        return summarise(
            evaluate_stream(recording, intervals, model, RobotSettings.read(None, rate_hz=5))
        )

    return figures


@pytest.fixture(scope="module")
def model():
    return load_model(RecognizerSettings(labels="person,ball,car,mug,phone"))


def test_each_object_is_named_and_its_label_ends_when_the_next_comes(shown, model):
    figures = shown(model, mug="mug", phone="phone", box="box")
    assert figures["time_right"] > 0.4
    assert (figures["overstays"], figures["false_triggers"]) == (0, 0)


def test_unrelated_labels_barely_change_that(shown, model):
    more = model.remade(
        model.spec.changed(labels=(*model.spec.labels, "dog", "cat", "bed", "apple", "book"))
    )
    few, many = (
        shown(own, mug="mug", phone="phone", box="box")["time_right"] for own in (model, more)
    )
    assert many == pytest.approx(few, abs=0.05)


def test_a_taught_object_is_named_and_no_other_is_claimed(part, shown, model, tmp_path):
    save_examples(chunks_of(part("box", 0), SENSOR), tmp_path / "set/my box", WindowerSettings())
    training_set = plan_teaching(tmp_path / "set", model.spec.labels)
    summary = train_folder(
        training_set, tmp_path / "m", RecognizerSettings(), TrainSettings(method="discriminant")
    )
    assert summary["cross_validated_top1"] is summary["held_out_familiar"] is None
    taught = load_model(RecognizerSettings(model=str(tmp_path / "m")), reuse=model.backbone)
    figures = shown(taught, mug="mug", phone="phone", box="my box")
    assert (figures["missed"], figures["false_triggers"]) == (0, 0)
    assert shown(taught, box="my box")["time_right"] > 0.7
    before, after = (shown(own, mug="mug", phone="phone")["time_right"] for own in (model, taught))
    assert after > 0.8 * before > 0.4
