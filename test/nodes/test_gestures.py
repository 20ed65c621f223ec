import time

import numpy as np
import pytest

from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.spec.manifest import read_manifest
from support.commands import eventclip_json
from support.events import SMALL, all_events, chunks_of, write_atis
from support.gestures import DIRECTIONS, sweep
from support.robot import running
from support.training import train

pytestmark = pytest.mark.slow


def test_real_nodes_name_a_gesture_by_the_clips_of_its_end_and_learn_another(
    action_model, sweeps, tmp_path
):
    with running(tmp_path, "--model", action_model) as robot:
        for label in ("left", "down"):
            stream = Packetizer(start_ns=(start_ns := time.time_ns()))
            packets = [*stream.play(chunks_of(all_events(sweep(label, 77)), SMALL))]
            end_ns = start_ns + 1000 * stream.now_us
            robot.classifications.clear()
            robot.play([*packets, *stream.pause(SMALL, 1_500_000)])
            robot.until(lambda label=label: label in robot.labels)
            named = [c for c in robot.classifications if c.results]
            assert {c.results[0].class_id for c in named} == {label}
            assert (
                named[0].header.stamp.sec * 10**9 + named[0].header.stamp.nanosec < end_ns + 10**9
            )
        assert "idle" in robot.states

        still = Events.of([0], [0], [0], [0])
        takes = [
            all_events(sweep("up", seed)).shifted(700_000 + 2_000_000 * seed) for seed in range(3)
        ]
        bag = write_atis(tmp_path / "takes.bin", Events.join([still, *takes]))
        options = ("--namespace", robot.namespace, "--model", action_model, "--no-retrain")
        (tmp_path / "set").mkdir()
        for label in ("left", "right", "down"):
            (tmp_path / "set" / label).symlink_to(sweeps / "train" / label)
        assert (
            eventclip_json("teach", "up", "--bag", bag, "--dataset", tmp_path / "set", *options)[
                "examples"
            ]
            == 3
        )
        assert all(0.7e6 < np.ptp(np.load(f)["t_us"]) <= 0.8e6 for f in tmp_path.glob("set/up/*"))


def test_a_taught_gesture_is_named_once_the_robot_has_switched(action_model, sweeps, tmp_path):
    (tmp_path / "set").mkdir()
    for label in DIRECTIONS.keys() - {"up"}:
        (tmp_path / "set" / label).symlink_to(sweeps / "train" / label)
    known = tmp_path / "known"
    backbone = read_manifest(action_model).backbone
    train(tmp_path / "set", known, {"backbone": backbone}, method="eventbind", epochs=2)
    pause = Chunk(Events.empty(), SMALL, 800_000, 1_400_000, 0)
    takes = [
        own for n in range(5) for own in shifted([*sweep("up", 900 + n), pause], 1_400_000 * n)
    ]
    with running(tmp_path, "--model", known) as robot, robot.watching(takes):
        robot.until(lambda: robot.state == "unknown")  # The camera may take seconds to be heard.
        where = ("--namespace", robot.namespace, "--dataset", tmp_path / "set")
        summary = eventclip_json("teach", "lift", "--seconds", 7.5, *where)
        assert (summary["switched"], summary["examples"] >= 4) == (True, True)
        robot.until(lambda: robot.label == "lift")


def shifted(chunks, by_us):
    return [
        Chunk(
            c.events.shifted(by_us),
            SMALL,
            c.start_us + by_us,
            c.end_us + by_us,
            1000 * (c.start_us + by_us),
        )
        for c in chunks
    ]
