"""Boxes through three processes and DDS, with the real detector."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from vision_msgs.msg import Detection2DArray

from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.models.detection.store import load_detector
from eventclip_ros.models.store import load_model
from eventclip_ros.nodes.client.demo import SENSOR, film_together
from eventclip_ros.nodes.common.messages import tracks_of
from eventclip_ros.pipeline.track import track_recording
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.tracking.boxes import as_boxes, overlaps
from support.commands import eventclip_json
from support.robot import running

pytestmark = pytest.mark.slow
LABELS = "cat,motorcycle,person"


@pytest.fixture(scope="module")
def film():
    return film_together()


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    with running(
        tmp_path_factory.mktemp("robot"), "--detect", "--labels", LABELS, timeout_s=2.0
    ) as robot:
        robot.detections = robot.collect(Detection2DArray, "detections")
        yield robot


def in_view(robot):
    return {t.label: t for t in tracks_of(robot.detections[-1])} if robot.detections else {}


def test_live_and_replay_agree_and_stale_takes_the_boxes_back(robot, film):
    settings = RobotSettings.read(None, labels=LABELS, rate_hz=4)
    recording = Recording(None, "test", lambda: iter(film))
    *_, replayed = track_recording(
        recording, load_detector(load_model(settings.recognizer)), settings
    )
    stream = Packetizer(start_ns=time.time_ns())
    robot.play([*stream.play(film), *stream.pause(SENSOR, 700_000)], speed=0.4)
    live = in_view(robot)
    assert set(live) == {track.label for track in replayed.tracks} == {"cat", "motorcycle"}
    for track in replayed.tracks:
        # Timing decides whether the motorcycle's box is around it or around its whole picture.
        least = 0.5 if track.label == "cat" else 0.3
        assert overlaps(as_boxes(track.box), as_boxes(live[track.label].box)).item() > least
    assert (robot.state, robot.label) == ("recognized", next(iter(live)))
    assert len(robot.detections) > 100

    robot.until(lambda: robot.state == "stale" and not in_view(robot))
    robot.detections.clear()
    robot.play(Packetizer(start_ns=time.time_ns()).pause(SENSOR, 1_000_000))
    assert len(robot.detections) >= 2
    assert not any(message.detections for message in robot.detections)


def test_the_example_turns_towards_its_label_and_stops_on_silence(robot, film):
    command = [sys.executable, Path(__file__).parents[2] / "examples/follow.py", "--ros-args"]
    command += ["-p", "target:=motorcycle", "-p", f"width:={SENSOR.width}"]
    for name in ("state", "detections"):
        command += ["-r", f"eventclip/{name}:={robot.namespace}/{name}"]
    wheels, publisher = robot.client.collect(Twist, "/cmd_vel"), robot.node("label_publisher")
    with subprocess.Popen(command) as behaviour, robot.watching(film):
        try:
            robot.until(lambda: wheels and wheels[-1].linear.x > 0)
            assert wheels[-1].angular.z < -0.2
            publisher.suspend()
            robot.until(lambda: wheels[-1] == Twist(), 5)
        finally:
            publisher.resume()
            behaviour.terminate()


def test_a_taught_object_gets_its_box_beside_one_named_by_text(robot, film, tmp_path):
    assert robot.set("labels", "motorcycle,person").successful
    with robot.watching(film_together(["cat"])):
        eventclip_json(
            "teach",
            "Tom",
            "--seconds",
            1,
            "--namespace",
            robot.namespace,
            "--dataset",
            tmp_path / "d",
        )
    with robot.watching(film):
        robot.until(lambda: set(in_view(robot)) == {"Tom", "motorcycle"})
    assert np.less(*(in_view(robot)[label].box[0] for label in ("Tom", "motorcycle")))
