"""Lifecycle, model switches, two cameras, the doctor and the example behaviour."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from event_camera_msgs.msg import EventPacket
from geometry_msgs.msg import Twist
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from sensor_msgs.msg import CompressedImage

from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.nodes.client.client import Client
from eventclip_ros.nodes.client.graph_checks import _statuses
from eventclip_ros.nodes.common.base import OK, WARN
from eventclip_ros.nodes.common.messages import window_of
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.settings import NODE_SETTINGS
from support.commands import eventclip
from support.events import HD, SMALL, chunks_of, flicker, shape_events, words
from support.robot import running

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
RING, BAR = (chunks_of(shape_events(7000, kind, 0.3), Sensor(120, 100)) for kind in (0, 1))


@pytest.fixture(scope="module")
def robot(trained, tmp_path_factory):
    with running(tmp_path_factory.mktemp("robot"), "--model", trained, min_events=50) as robot:
        yield robot


def transition(robot, name):
    request = ChangeState.Request(transition=Transition(label=name))
    assert robot.call(ChangeState, "recognizer/change_state", request).success


def test_it_starts_itself_and_computes_only_while_active(robot):
    assert (
        robot.call(GetState, "recognizer/get_state", GetState.Request()).current_state.label
        == "active"
    )
    with robot.watching(RING):
        robot.until(lambda: robot.label == "ring")
        transition(robot, "deactivate")
        robot.until(lambda: (robot.state, robot.label) == ("stale", ""))
        robot.spin(0.3)
        robot.scores.clear()
        robot.spin(1)
        assert not robot.scores
        for name in ("cleanup", "configure", "activate"):
            transition(robot, name)
        robot.until(lambda: robot.label == "ring")


def test_a_new_model_brings_its_labels_and_its_framing(trained, tiny_backbone, tmp_path):
    with (
        running(tmp_path, "--backbone", tiny_backbone, "--labels", "a,b") as robot,
        robot.watching(BAR),
    ):
        windows = robot.collect(CompressedImage, "window")
        robot.until(lambda: windows and robot.scores)
        assert len(window_of(windows[-1]).view.planes) > 3
        assert robot.set("model", str(trained)).successful
        robot.until(lambda: robot.label == "bar")
        assert window_of(windows[-1]).view.planes.shape == (1, 64, 64)
        assert [c.class_name for c in robot.label_info[-1].class_map] == ["bar", "post", "ring"]
        robot.until(lambda: robot.get("labels") == "")


def test_two_cameras_run_side_by_side(robot, trained, tmp_path):
    with running(tmp_path, "--model", trained) as other, robot.watching(RING), other.watching(BAR):
        robot.until(lambda: robot.label == "ring")
        other.until(lambda: other.label == "bar")
        assert "ring" not in other.labels


def test_a_reliable_driver_is_heard_and_each_pass_of_a_loop_gives_the_same_label(robot):
    robot.client._cameras[robot.topic] = robot.client.node.create_publisher(
        EventPacket, robot.topic, 1000
    )
    for sensor in (Sensor(120, 100), Sensor(120, 100), Sensor(128, 128)):
        robot.settle()
        before, stream = len(robot.labels), Packetizer(start_ns=10**18)
        robot.play(replace(packet, sensor=sensor) for _ in range(4) for packet in stream.play(BAR))
        robot.until(lambda before=before: robot.labels[before:] == ["bar", ""])
    robot.client.node.destroy_publisher(robot.client._cameras.pop(robot.topic))


def test_flicker_is_named_and_gives_no_label(robot):
    robot.settle()
    before = len(robot.labels)
    with robot.watching(chunks_of(flicker(100, (10, 10, 30, 30)), SMALL)):
        robot.until(lambda: "flicker" in robot.health("windower")[1])
        assert robot.health("windower")[0] == WARN
        assert robot.state == "idle"
    assert robot.labels[before:] == []


def test_a_model_that_falls_behind_skips_windows_and_says_so(robot):
    before, recognizer = (
        int(robot.health("recognizer")[2]["skipped_windows"]),
        robot.node("recognizer"),
    )
    with robot.watching(RING):
        robot.until(lambda: robot.label == "ring")
        recognizer.suspend()
        try:
            robot.spin(1)
        finally:
            recognizer.resume()
        robot.until(lambda: int(robot.health("recognizer")[2]["skipped_windows"]) > before + 3)


def test_a_windower_that_falls_behind_drops_its_backlog_and_says_so(robot):
    """Each packet holds 350,000 events, and 2000 are sent a second."""
    full_rows = words(*(word for y in range(290) for word in [(0, y), (3, 0), *[(4, 4095)] * 100]))
    try:
        robot.play(
            Packet("evt3", words((8, 0), (6, n)) + full_rows, HD, n, 10**18 + n * 500_000)
            for n in range(1500)
        )
    finally:
        robot.client.node.destroy_publisher(robot.client._cameras.pop(robot.topic))
    robot.until(lambda: int(robot.health("windower")[2]["dropped_packets"]) > 0)
    with robot.watching(RING):
        robot.until(lambda: robot.label == "ring")


def test_the_doctor_finds_a_healthy_robot_and_names_a_wrong_topic(robot, trained):
    def findings(*options):
        result = eventclip(
            "doctor", "--json", "--model", trained, "--namespace", robot.namespace, *options
        )
        return result.returncode, {f["check"]: f for f in json.loads(result.stdout)["findings"]}

    robot.settle()
    with robot.watching(RING):
        robot.until(lambda: robot.label == "ring" and robot.health("windower")[0] == OK)
        status, found = findings()
        assert {
            "torch",
            "model",
            "camera",
            "qos",
            "windower",
            "recognizer",
            "label_publisher",
        } <= found.keys()
        assert status == 0, [f["detail"] for f in found.values() if f["level"] == "error"]
        status, found = findings("--events-topic", "/absent", "--device", "cuda:99")
    assert status == 1
    assert robot.topic in found["camera"]["detail"]
    assert sys.executable in found["torch"]["detail"]


def test_the_doctor_waits_for_a_node_that_is_heard_after_the_others():
    with Client("doctor") as client:
        names = [f"/late/{node}" for node in NODE_SETTINGS]
        *reports, last = (DiagnosticArray(status=[DiagnosticStatus(name=name)]) for name in names)
        client.node.create_timer(0.3, lambda: reports.append(last))
        assert [own.name for own in _statuses(client, reports, "/late").values()] == names


def test_the_example_drives_on_its_label_and_stops_when_the_heartbeat_ends(robot):
    command = [sys.executable, ROOT / "examples/approach.py", "--ros-args", "-p", "target:=ring"]
    for name in ("label", "state", "classification"):
        command += ["-r", f"eventclip/{name}:={robot.namespace}/{name}"]
    wheels, publisher = robot.client.collect(Twist, "/cmd_vel"), robot.node("label_publisher")
    with subprocess.Popen(command) as behaviour, robot.watching(RING):
        try:
            robot.until(lambda: wheels and wheels[-1].linear.x > 0)
            publisher.suspend()
            robot.until(lambda: wheels[-1].linear.x == 0, 5)
            assert robot.label == "ring"
        finally:
            publisher.resume()
            behaviour.terminate()


def test_a_node_without_torch_names_its_interpreter_and_the_remedy():
    script = "import sys; sys.modules['torch'] = None; import eventclip_ros.nodes.__main__"
    result = subprocess.run(
        [sys.executable, "-c", script, "recognizer"], capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 2
    assert f"{sys.executable} cannot import torch" in result.stderr
    assert "pip install" in result.stderr
