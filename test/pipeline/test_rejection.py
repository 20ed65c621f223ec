"""What must not get a label, with the default model's real weights."""

from pathlib import Path

import pytest

from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.classify import classify_recording
from eventclip_ros.pipeline.replay import Replay
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.settings import RecognizerSettings
from support.events import (
    HD,
    all_events,
    chunks_of,
    flicker,
    hot_pixel,
    in_order,
    moved,
    random_events,
)
from support.models import FIVE_LABELS

pytestmark = pytest.mark.slow
ATIS = Sensor(240, 180)


@pytest.fixture(scope="module")
def said():
    """The labels that `classify` gives, and that the nodes would."""
    backbone = load_model(RecognizerSettings(labels=FIVE_LABELS)).backbone

    def labels_for(labels, events, sensor):
        model = load_model(RecognizerSettings(labels=labels), reuse=backbone)
        recording = Recording(Path(), "test", lambda: iter(chunks_of(events, sensor)))
        live = {step.decision.label for step in Replay(recording, model, RobotSettings())}
        return classify_recording(recording, model).label, live - {""}

    return labels_for


@pytest.fixture(scope="module")
def events(face):
    return all_events(open_recording(face).chunks())


@pytest.mark.parametrize("labels", [FIVE_LABELS, "human face"])
def test_the_real_face_is_recognised_among_five_labels_or_one(said, events, labels):
    assert said(labels, events, ATIS) == ("human face", {"human face"})


def test_a_part_of_a_thing_does_not_lose_to_the_backgrounds_name_for_the_whole(face):
    model = load_model(RecognizerSettings(labels="face,car"))
    assert dict(classify_recording(open_recording(face), model).ranking)["face"] > 0.7


@pytest.mark.parametrize("labels", ["car,cat,chair,airplane", "cat", "mug"])
def test_an_object_outside_the_vocabulary_is_unknown(said, events, labels):
    assert said(labels, events, ATIS) == (None, set())


def test_a_hot_pixel_with_nine_tenths_of_the_events_changes_nothing(said, events):
    spoilt = in_order(events, hot_pixel(9 * len(events), 200, 20, 0.3))
    assert said(FIVE_LABELS, spoilt, ATIS) == ("human face", {"human face"})


def test_a_face_at_the_side_of_a_noisy_hd_sensor_is_seen(said, events):
    wide = in_order(moved(events, 1120, 300), random_events(60_000, HD, 0.3))
    assert said(FIVE_LABELS, wide, HD) == ("human face", {"human face"})


@pytest.mark.parametrize("labels", ["box", "lamp,ball,person"])
@pytest.mark.parametrize(
    ("junk", "sensor"),
    [
        (random_events(200_000, ATIS), ATIS),
        (random_events(3000, HD), HD),
        (random_events(1, HD), HD),
        (in_order(flicker(100, (90, 60, 50, 40)), random_events(9000, ATIS)), ATIS),
    ],
    ids=["noise", "sparse", "one event", "flicker"],
)
def test_noise_and_flicker_give_no_label(said, labels, junk, sensor):
    assert said(labels, junk, sensor) == (None, set())


def test_nor_does_a_real_sensors_noise(said, data):
    noise = all_events(open_recording(data / "recordings/libcaer_rollover").chunks())
    assert said("cat,ball,box", noise, Sensor(640, 480)) == (None, set())


def test_a_label_for_all_else_takes_what_the_others_do_not_name(said, events):
    assert said("car,background", events, ATIS)[0] == "background"
