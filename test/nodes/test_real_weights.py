"""The default model on a real recording, through three processes and DDS."""

import pytest
from sensor_msgs.msg import Image

from eventclip_ros.nodes.common.messages import stamp_ns_of
from eventclip_ros.recordings.formats import open_recording
from support.commands import eventclip
from support.models import FIVE_LABELS
from support.robot import running

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def robot(face, tmp_path_factory):
    with running(tmp_path_factory.mktemp("robot"), "--labels", FIVE_LABELS) as robot:
        yield robot


@pytest.fixture
def seeing(robot, face):
    with robot.watching(list(open_recording(face).chunks())):
        robot.until(lambda: robot.label == "human face")
        yield robot
    robot.settle()


def test_the_face_played_once_as_evt3_packets_is_recognised(robot, face):
    # A label needs two results, for which 0.3 s are too short on a slow and busy machine.
    assert eventclip("play", face, "--events-topic", robot.topic, "--speed", 0.2).returncode == 0
    robot.until(lambda: "recognized" in robot.states and robot.state == "stale")
    robot.until(lambda: robot.label == "")
    assert [label for label in robot.labels if label] == ["human face"]


def test_classification_is_sorted_and_carries_its_windows_header(seeing):
    seeing.classifications.clear()
    seeing.until(lambda: any(m.results for m in seeing.classifications))
    message = next(m for m in seeing.classifications if m.results)
    confidences = [result.score for result in message.results]
    assert message.results[0].class_id == "human face"
    assert confidences == sorted(confidences, reverse=True)
    assert 0.5 < sum(confidences) <= 1.001
    assert message.header.frame_id == "event_camera"
    seeing.until(lambda: stamp_ns_of(message) in map(stamp_ns_of, seeing.scores))
    assert [c.class_name for c in seeing.label_info[-1].class_map] == FIVE_LABELS.split(",")


def test_frame_and_overlay_come_to_a_subscriber(seeing):
    frames, overlays = seeing.collect(Image, "frame"), seeing.collect(Image, "overlay")
    seeing.until(lambda: frames and overlays)
    for image in (frames[-1], overlays[-1]):
        assert len(image.data) == image.step * image.height > 0
        assert len(set(image.data)) > 50


def test_new_labels_take_over_while_it_runs_and_bad_ones_do_not(seeing):
    before = len(seeing.states)
    refused = seeing.set("labels", "cat,cat")
    assert not refused.successful
    assert "same label" in refused.reason
    assert seeing.set("labels", ["boat", "portrait of a person", "tree"]).successful
    seeing.until(lambda: seeing.label == "portrait of a person")
    assert "stale" not in seeing.states[before:]
    assert seeing.set("labels", FIVE_LABELS).successful


def test_a_cpu_budget_caps_the_model_and_the_label_still_stands(face, tmp_path):
    parameters = {"labels": FIVE_LABELS, "economise": False, "cpu_budget": 0.1}
    with (
        running(tmp_path, **parameters) as robot,
        robot.watching(list(open_recording(face).chunks())),
    ):
        robot.until(lambda: robot.label == "human face")
        robot.spin(2)
        values = robot.health("recognizer")[2]
    assert 2 <= int(values["new_results"]) < int(values["results"]) / 2
    assert float(values["cpu_cores"]) > 0
