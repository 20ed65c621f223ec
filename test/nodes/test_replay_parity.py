"""The live nodes and the offline replay are one pipeline."""

import importlib
import itertools

import pytest
from builtin_interfaces.msg import Time
from sensor_msgs.msg import CompressedImage

from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.models.store import load_model
from eventclip_ros.nodes.common.messages import PACKETS, octets, scores_of, window_of
from eventclip_ros.pipeline.replay import Replay
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.robot import RobotSettings
from support.bags import ARRAY_TYPES, PACKET_TYPES
from support.events import SMALL, chunks_of, random_events, rows
from support.robot import running

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def setup(tiny_backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("robot")
    parameters = {
        "backbone": tiny_backbone,
        "labels": "a,b,c",
        "enter_confidence": 1e-30,
        "max_backlog_s": 9.0,
        "timeout_s": 3.0,
    }
    with running(folder, **parameters) as robot:
        yield robot, RobotSettings.read(folder / "parameters.yaml")


def test_live_and_offline_give_the_same_windows_scores_and_labels(setup, data):
    robot, settings = setup
    recording = open_recording(data / "recordings/libcaer_cmp_mcap")
    steps = [s for s in Replay(recording, load_model(settings.recognizer), settings) if s.window][
        :-2
    ]
    windows = robot.collect(CompressedImage, "window")
    robot.spin(1)
    robot.play(Packetizer(start_ns=10**18).play(recording.chunks()), speed=0.25)
    robot.until(lambda: len(robot.scores) >= len(steps) > 5)

    for step, window, scores in zip(
        steps, map(window_of, windows), map(scores_of, robot.scores), strict=False
    ):
        assert (window.view.planes.tobytes(), window.events) == (
            step.window.view.planes.tobytes(),
            step.window.events,
        )
        assert scores.stamp_ns == window.stamp_ns
        assert dict(scores.ranking) == pytest.approx(dict(step.scores.ranking), abs=1e-4)
    offline = [
        label for label, _ in itertools.groupby(["", *(step.decision.label for step in steps)])
    ]
    assert robot.labels[: len(offline)] == offline != [""]


@pytest.mark.parametrize("type_name", [*ARRAY_TYPES, PACKET_TYPES[1]])
def test_the_windower_follows_an_older_drivers_type(setup, type_name):
    robot, messages = (
        setup[0],
        importlib.import_module(type_name.replace("/", ".").removesuffix(".EventArray")),
    )
    for publisher in [p for p in robot.client.node.publishers if p.topic_name == robot.topic]:
        robot.client.node.destroy_publisher(publisher)
    camera = robot.client.node.create_publisher(messages.EventArray, robot.topic, PACKETS)
    robot.until(camera.get_subscription_count)
    before = int(robot.health("windower")[2]["events"])
    chunks = chunks_of(random_events(900), SMALL, [1, 400])
    if type_name in ARRAY_TYPES:
        fields = [
            {
                "events": [
                    messages.Event(x=x, y=y, polarity=bool(on), ts=Time(sec=9, nanosec=1000 * t))
                    for x, y, on, t in rows(chunk.events)
                ]
            }
            for chunk in chunks
        ]
    else:
        packets = Packetizer(start_ns=0).play(chunks)
        fields = [{"seq": p.seq, "encoding": "evt3", "events": octets(p.data)} for p in packets]
    for values in fields:
        camera.publish(messages.EventArray(width=SMALL.width, height=SMALL.height, **values))
        robot.spin(0.002)
    robot.until(lambda: int(robot.health("windower")[2]["events"]) == before + 900)
