"""How the nodes behave as processes, with a tiny model whose best label always counts."""

import time

import psutil
import pytest
from rcl_interfaces.srv import DescribeParameters
from sensor_msgs.msg import CompressedImage

from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.nodes.common.messages import window_of
from eventclip_ros.spec.sensor import Sensor
from support.commands import refusal
from support.events import SMALL, chunks_of, shape_events
from support.robot import running

pytestmark = pytest.mark.slow
ANY_LABEL = {"enter_confidence": 1e-30}
SCENE = chunks_of(shape_events(20_000, seconds=0.5), SMALL)
STILL = [Chunk(Events.empty(), SMALL, 0, 100_000, 0)]


@pytest.fixture(scope="module")
def robot(tiny_backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("robot")
    options = ("--backbone", tiny_backbone, "--labels", "on,7", "--use-sim-time")
    with running(folder, *options, **ANY_LABEL, rate_hz=20, labels="overridden") as robot:
        yield robot


def test_arguments_stay_text_and_override_the_parameter_file(robot):
    assert robot.get("labels") == ["on", "7"]
    assert robot.get("rate_hz", "windower") == 20.0


def test_parameters_describe_themselves_and_fixed_ones_refuse_a_change(robot):
    request = DescribeParameters.Request(names=["rate_hz"])
    (rate,) = robot.call(DescribeParameters, "windower/describe_parameters", request).descriptors
    assert "Windows per second" in rate.description
    assert rate.floating_point_range[0].to_value == 200
    assert not robot.set("rate_hz", 5.0, "windower").successful


def test_states_follow_the_camera_though_nobody_publishes_the_clock(robot):
    assert robot.get("use_sim_time", "label_publisher")
    for chunks, state in ((SCENE, "recognized"), (STILL, "idle")):
        with robot.watching(chunks):
            robot.until(lambda state=state: robot.state == state)
    robot.until(lambda: (robot.state, robot.label) == ("stale", ""))
    robot.spin(0.3)
    robot.classifications.clear()
    robot.until(lambda: len(robot.classifications) >= 4, 2.5)
    assert not any(message.results for message in robot.classifications)


def test_bad_packets_are_counted_and_labels_go_on(robot):
    bad = [Packet("evt9", b"\0\0", SMALL), Packet("evt3", b"\0\0\0", Sensor(60000, 60000), 1)]
    robot.play(bad)
    robot.until(lambda: robot.health("windower")[2]["refused_packets"] == "2")
    with robot.watching(SCENE):
        robot.until(lambda: robot.state == "recognized")
    assert robot.log.read_text().count("Skipping a packet") == 1


@pytest.mark.parametrize("node", ["windower", "recognizer"])
def test_a_killed_node_ends_the_label_and_comes_back_with_its_changes(robot, node):
    assert robot.set("labels", [f"after {node}", f"other {node}"]).successful
    with robot.watching(SCENE):
        robot.until(lambda: node in robot.label)
        robot.node(node).kill()
        robot.until(lambda: (robot.state, robot.label) == ("stale", ""), 2)
        robot.until(lambda: node in robot.label, 120)
    assert robot.get("labels") == [f"after {node}", f"other {node}"]


def test_an_invalid_model_is_refused_and_the_old_one_keeps_working(robot):
    refused = robot.set("model", "nonesuch")
    assert not refused.successful
    assert "nonesuch" in refused.reason
    with robot.watching(SCENE):
        robot.until(lambda: robot.state == "recognized")


def test_a_wrong_topic_is_answered_with_those_that_exist(tiny_backbone, tmp_path):
    with running(tmp_path, "--backbone", tiny_backbone, ready=False) as robot:
        robot.client.camera("/cam0/events")
        robot.until(lambda: "/cam0/events" in robot.log.read_text(), 60)


@pytest.mark.parametrize("moment", ["importing", "loading", "running"])
def test_ctrl_c_ends_every_process_quietly(tiny_backbone, tmp_path, moment):
    with running(tmp_path, "--backbone", tiny_backbone, ready=moment == "running") as robot:
        if moment == "importing":
            robot.until(lambda: psutil.Process(robot.process.pid).children())
            time.sleep(0.4)
        elif moment == "loading":
            robot.until(lambda: robot.state)
        assert robot.interrupt() == []
        assert "Traceback" not in robot.log.read_text()


def test_a_bad_parameter_ends_the_run_with_its_name(tmp_path):
    file = tmp_path / "parameters.yaml"
    file.write_text("/**:\n  ros__parameters:\n    rate_hz: -3.0\n")
    with running(tmp_path, "--params-file", file, ready=False) as robot:
        assert robot.process.wait(60) == 2
        assert "rate_hz: Input should be greater than or equal to 0.1" in robot.log.read_text()


def test_bad_arguments_start_nothing():
    assert "device" in refusal("run", "--device", "gpu")
    assert "params_file" in refusal("run", "--params-file", "absent.yaml")


def test_thresholds_synonyms_and_the_region_can_be_set_while_it_runs(robot):
    windows = robot.collect(CompressedImage, "window")
    with robot.watching(SCENE):
        robot.until(lambda: robot.state == "recognized")
        assert not robot.set("enter_confidence", 7.0, "label_publisher").successful
        assert robot.set("enter_confidence", 1, "label_publisher").successful
        robot.until(lambda: robot.state == "unknown")
        assert robot.health("label_publisher")[2]["threshold"] == "1.00"
        assert robot.set("enter_confidence", 1e-30, "label_publisher").successful
        assert "does not lie within" in robot.set("roi", [60, 0, 40, 40], "windower").reason
        assert robot.set("roi", [8, 0, 48, 48], "windower").successful
        robot.until(lambda: windows and window_of(windows[-1]).view.sensor == (48, 48))
        robot.label_info.clear()
        assert robot.set("synonyms", ["on=lamp"]).successful
        robot.until(lambda: robot.label_info and robot.state == "recognized")
