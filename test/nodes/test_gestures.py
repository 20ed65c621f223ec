import time

import numpy as np
import pytest

from eventclip_ros.events.events import Events
from eventclip_ros.events.packets.packetizer import Packetizer
from support.commands import eventclip_json
from support.events import SMALL, all_events, chunks_of, write_atis
from support.gestures import sweep
from support.robot import running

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
