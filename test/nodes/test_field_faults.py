"""What real drivers, managers, operators and power cuts do to the running nodes."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import psutil
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from sensor_msgs.msg import CompressedImage, Imu
from std_msgs.msg import String

from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.nodes.client.client import Client
from eventclip_ros.nodes.common.base import ERROR, OK
from eventclip_ros.nodes.common.messages import LATCHED
from eventclip_ros.nodes.common.transport import large_packets_profile, profile_variable
from eventclip_ros.spec.sensor import Sensor
from support.commands import eventclip, eventclip_json
from support.events import chunks_of, shape_events
from support.files import cut_short
from support.robot import running

pytestmark = pytest.mark.slow
SENSOR = Sensor(120, 100)
RING = chunks_of(shape_events(7000, 0, 0.3), SENSOR)


@pytest.fixture(scope="module")
def robot(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("robot")
    with running(folder, "--model", trained, min_events=50, enter_confidance=1) as robot:
        yield robot


def test_a_misspelt_parameter_is_named_once(robot):
    assert robot.log.read_text().count("enter_confidance is no parameter") == 1


def test_a_transition_that_is_not_valid_is_refused_and_the_node_lives(robot):
    pid = robot.node("recognizer").pid
    for number in (Transition.TRANSITION_ACTIVATE, 99):
        request = ChangeState.Request(transition=Transition(id=number))
        assert not robot.call(ChangeState, "recognizer/change_state", request).success
    assert robot.health("recognizer")[0] == OK
    assert robot.node("recognizer").pid == pid


@pytest.mark.parametrize("sign", ["imu", "empty packets", "another node's imu"])
def test_a_driver_that_sends_no_events_is_idle_while_it_gives_signs_of_life(robot, sign):
    with Client("driver") as driver, Client("other") as other:
        imu = (other if "another" in sign else driver).node.create_publisher(
            Imu, f"{robot.namespace}/imu", 1
        )
        assert driver.wait_for_listeners(robot.topic, 30)
        stream = Packetizer(start_ns=time.time_ns())
        driver.play(robot.topic, (packet for _ in range(6) for packet in stream.play(RING)))
        robot.until(lambda: robot.label == "ring")
        for seq in range(10_000, 10_040):
            if sign == "empty packets":
                driver.play(robot.topic, [Packet("libcaer_cmp", b"", SENSOR, seq, time.time_ns())])
            else:
                imu.publish(Imu())
            robot.spin(0.05)
        assert (robot.state, robot.label) == ("stale" if "another" in sign else "idle", "")
        robot.until(lambda: robot.state == "stale", 3)


def test_two_drivers_on_one_topic_are_named(robot):
    with robot.watching(RING):
        robot.until(lambda: robot.label == "ring")
        with robot.watching(RING):
            robot.until(lambda: "several drivers" in robot.health("windower")[1])
        robot.until(lambda: robot.health("windower")[0] == OK)


def test_the_doctor_finds_the_nodes_in_any_namespace_and_checks_the_model_that_runs(
    robot, trained, no_network
):
    with robot.watching(RING):
        robot.until(lambda: robot.label == "ring")
        answer = eventclip_json("doctor", env=no_network)
    (model,) = (finding for finding in answer["findings"] if finding["check"] == "model")
    assert (answer["ok"], model["level"]) == (True, "ok")
    assert str(trained) in model["detail"]


def test_a_node_of_another_release_is_named_and_nothing_crashes(robot):
    pids, node = (
        [robot.node(name).pid for name in ("windower", "recognizer", "label_publisher")],
        robot.client.node,
    )
    text = json.dumps({"release": "9.0.0", "new": 1})
    strangers = {
        "label_publisher": (String, "windower/status", 10, String(data=text)),
        "windower": (String, "framing", LATCHED, String(data='{"style": "relief"}')),
        "recognizer": (CompressedImage, "window", 1, CompressedImage(format="[]")),
    }
    for name, (kind, topic, qos, message) in strangers.items():
        publisher = node.create_publisher(kind, f"{robot.namespace}/{topic}", qos)
        timer = node.create_timer(0.01, lambda p=publisher, m=message: p.publish(m))
        robot.until(lambda name=name: "same version" in robot.health(name)[1])
        node.destroy_timer(timer)
        node.destroy_publisher(publisher)
    assert robot.health("windower")[0] == ERROR
    assert all(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE for pid in pids)
    assert "Traceback" not in robot.log.read_text()


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_the_nodes_end_with_the_command_that_started_them(trained, tmp_path, number):
    with running(tmp_path, "--model", trained, ready=False) as robot:
        robot.until(lambda: robot.state)
        nodes = psutil.Process(robot.process.pid).children()
        robot.process.send_signal(number)

        def live(node):
            return node.is_running() and node.status() != psutil.STATUS_ZOMBIE

        assert len(nodes) == 3
        robot.until(lambda: not any(map(live, nodes)), 10)


def test_with_every_file_in_the_cache_cut_short_the_label_is_still_right(
    trained, shapes, tmp_path, monkeypatch
):
    shutil.copytree(os.environ["NUMBA_CACHE_DIR"], tmp_path / "cache/numba")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache/numba"))
    monkeypatch.setenv("EVENTCLIP_CACHE", str(tmp_path / "cache"))
    command = ("classify", shapes / "test/ring/7.bin", "--model", trained)
    assert "The cache" not in eventclip(*command).stderr
    cut_short(tmp_path / "cache", 0.5)
    result = eventclip(*command)
    assert (result.stdout.split()[0], result.stderr.count("The cache")) == ("ring", 1)
    cut_short(tmp_path / "cache", 0.5)
    with running(tmp_path, "--model", trained, min_events=50) as robot, robot.watching(RING):
        robot.until(lambda: robot.label == "ring", 120)
        assert "starting it again" not in robot.log.read_text()


def test_the_profile_for_large_packets_loads_and_adds_no_network_transport():
    profile = ElementTree.parse(large_packets_profile())
    assert [kind.text for kind in profile.iterfind(".//{*}type")] == ["SHM"]
    program = (
        "import rclpy, psutil; rclpy.init(); node = rclpy.create_node('driver');"
        "print(max(m.size for m in psutil.Process().memory_maps() if '/dev/shm' in m.path))"
    )
    environment = os.environ | {profile_variable(): str(large_packets_profile())}
    assert int(subprocess.check_output([sys.executable, "-c", program], env=environment)) > 60e6
