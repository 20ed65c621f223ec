"""The true `ros2 launch`, on a colcon build of this checkout."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import eventclip
from support.models import FIVE_LABELS
from support.robot import START_S, started

pytestmark = pytest.mark.slow
# The checkout's own launch/ folder imports as `launch`, so that name proves nothing.
pytest.importorskip("launch_ros", reason="needs a ROS 2 install with launch_ros and ros2 launch")

PROFILE = Path(__file__).parents[2] / "config/cameras/inivation_davis346.yaml"


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("workspace")
    build = [sys.executable, "-m", "colcon", "build", "--paths", Path(__file__).parents[2]]
    subprocess.run(build, cwd=workspace, check=True)

    def command(*arguments):
        line = shlex.join(["ros2", "launch", "eventclip_ros", *map(str, arguments)])
        return ["bash", "-c", f"cd {workspace} && source install/setup.bash && exec {line}"]

    return command


def test_launch_names_the_face_and_respawns_with_changed_labels(launch, face, tmp_path):
    command = launch("recognize.launch.py", f"labels:={FIVE_LABELS}", f"params_file:={PROFILE}")
    with started(command, tmp_path, "/eventclip", "/event_camera/events") as robot:
        assert eventclip("play", face).returncode == 0
        robot.until(lambda: "human face" in robot.labels)
        assert robot.get("min_events", "windower") == 250
        assert robot.set("labels", "boat,tree").successful
        robot.spin(0.5)
        robot.label_info.clear()
        robot.node("recognizer").kill()
        robot.until(lambda: robot.label_info, START_S)
        assert [c.class_name for c in robot.label_info[-1].class_map] == ["boat", "tree"]
        assert robot.interrupt() == []
        assert "Traceback" not in robot.log.read_text()


def test_replay_plays_a_recording_through_the_nodes_and_ends(launch, face):
    command = launch("replay.launch.py", f"bag:={face}", f"labels:={FIVE_LABELS}")
    result = subprocess.run(command, capture_output=True, text=True, timeout=START_S)
    assert "recognized: human face" in result.stdout + result.stderr
    assert result.returncode == 0


def test_launch_ends_when_a_node_refuses(launch):
    command = launch("recognize.launch.py", "device:=cuda:99")
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.stdout + result.stderr).count("cuda:99 was asked for") == 1


def test_rgb_topic_reaches_the_recognizer(launch, trained, tmp_path):
    command = launch("recognize.launch.py", f"model:={trained}", "rgb_topic:=/camera/image_raw")
    with started(command, tmp_path, "/eventclip", "/event_camera/events") as robot:
        robot.until(lambda: "nothing publishes /camera/image_raw" in robot.health("recognizer")[1])
