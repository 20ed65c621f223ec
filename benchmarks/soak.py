"""Run the three nodes on a damaged stream, and kill each in turn.

    python benchmarks/soak.py --minutes 20

The kills come in the first quarter, so that memory can then be watched in the same processes.
"""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import psutil
from std_msgs.msg import String

from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.nodes.client.client import Client, stay_on_this_machine
from eventclip_ros.nodes.client.demo import film
from eventclip_ros.nodes.common.messages import LATCHED
from eventclip_ros.nodes.launch.plan import LaunchArguments
from eventclip_ros.nodes.launch.supervisor import Supervisor
from eventclip_ros.spec.sensor import Sensor

SHOWN = ("cat", "motorcycle")


def damaged(packets: Iterator[Packet]) -> Iterator[Packet]:
    random = np.random.default_rng(0)
    for packet in packets:
        fate, data = random.random(), np.frombuffer(packet.data, np.uint8).copy()
        if fate < 0.005:
            continue
        if fate < 0.01:
            yield packet
        elif fate < 0.015:
            packet = replace(packet, data=packet.data[: random.integers(len(data))])
        elif fate < 0.017:
            data[random.integers(len(data), size=4)] = random.integers(256, size=4)
            packet = replace(packet, data=data.tobytes())
        elif fate < 0.0175:
            packet = replace(packet, encoding="junk", sensor=Sensor(60000, 60000))
        yield packet


def soak(minutes: float, model: str, *, detect: bool) -> bool:
    stay_on_this_machine()
    namespace, films = f"/soak_{os.getpid()}", [film(label) for label in SHOWN]
    arguments = LaunchArguments(
        labels=",".join(SHOWN),
        model=model,
        detect=detect,
        namespace=namespace,
        events_topic=f"{namespace}/events",
    )
    with Supervisor(arguments) as nodes, Client("soak", watch=nodes.check) as client:
        labels = client.collect(String, f"{namespace}/label", LATCHED)
        client.wait_for_listeners(arguments.events_topic, 300)
        stream = Packetizer(start_ns=time.time_ns())
        packets = damaged(p for turn in range(10**9) for p in stream.play(films[turn // 10 % 2]))
        labelled: list[bool] = []

        def play(seconds: float) -> None:
            end_s = time.monotonic() + seconds
            client.play(
                arguments.events_topic,
                iter(lambda: next(packets) if time.monotonic() < end_s else None, None),
            )
            labelled.append(bool(labels and labels[-1].data))

        def memory_mb() -> dict[str, float]:
            """Without mapped files, which the kernel may take back and so hide a leak."""
            uses = {
                name: psutil.Process(p.pid).memory_info() for name, p in nodes.processes.items()
            }
            return {name: (use.rss - use.shared) / 1e6 for name, use in uses.items()}

        passed, end_s = True, time.monotonic() + 60 * minutes
        for name in list(nodes.processes):
            play(minutes * 2)
            while not labelled[-1] and time.monotonic() < end_s:
                play(0.2)
            nodes.processes[name].kill()
            play(1.0)
            print(f"killed the {name}: a label stands 1 s later: {labelled[-1]}")
            passed &= name == "label_publisher" or not labelled[-1]
            play(minutes * 2)
        play(minutes * 3)
        pids, uses = [process.pid for process in nodes.processes.values()], []
        labelled.clear()
        while time.monotonic() < end_s:
            play(0.97)
            uses.append(memory_mb())
        for name in nodes.processes:
            # Over a turn of both films, since the windower holds more events of one.
            warm, final = (np.mean([use[name] for use in own]) for own in (uses[:20], uses[-20:]))
            print(f"{name}: {warm:.0f} MB when warm, {final:.0f} MB at the end")
            passed &= bool(final < 1.05 * warm)
        print(f"a label stood {np.mean(labelled):.0%} of the time; {nodes.respawns} respawns")
        same = pids == [process.pid for process in nodes.processes.values()]
        return passed and same and nodes.respawns == 3 and sum(labelled) > len(labelled) / 2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--model", default="default")
    parser.add_argument("--detect", action="store_true")
    options = parser.parse_args()
    sys.exit(not soak(options.minutes, options.model, detect=options.detect))
