"""The CPU time that a second of real recordings takes, live and in replay, with default settings.

    python benchmarks/cpu.py turntable/*/*/*

It uses only the command line and the topics, so it also measures another release that comes first
on PYTHONPATH.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

LABELS = "person,hand,car,mug,chair,monitor,scissors,phone,computer mouse,box,pencil,box cutter"
EVENTCLIP = [sys.executable, "-m", "eventclip_ros"]


def run(*arguments: object) -> str:
    command = [*EVENTCLIP, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def used_s(processes: list[psutil.Process]) -> float:
    return float(sum(sum(process.cpu_times()[:2]) for process in processes))


def live_s(files: list[Path]) -> float:
    """Of the three nodes, while the recordings play."""
    where = ["--events-topic", f"/cpu_{os.getpid()}/events", "--namespace", f"cpu_{os.getpid()}"]
    with subprocess.Popen(
        [*EVENTCLIP, "run", "--labels", LABELS, *where], stderr=subprocess.DEVNULL
    ) as robot:
        try:
            time.sleep(2)
            run("play", files[0], *where[:2], "--speed", 20)
            nodes, total_s = psutil.Process(robot.pid).children(), 0.0
            for file in files:
                before_s = used_s(nodes)
                run("play", file, *where[:2])
                total_s += used_s(nodes) - before_s
        finally:
            robot.send_signal(signal.SIGINT)
    return total_s


def replay_s(files: list[Path]) -> float:
    """Beyond starting the command. A recording that is new has no features in the cache."""

    def timed(*options: object) -> float:
        before = os.times()
        run("classify", *options, "--labels", LABELS, "--timeline")
        return sum(os.times()[2:4]) - sum(before[2:4])

    with tempfile.TemporaryDirectory() as work:
        (nothing := Path(work, "a.csv")).write_text("t,x,y,p\n5,7,7,1\n9,8,8,0\n")
        start_s = min(timed(nothing) for _ in range(3))
    return sum(timed(file) - start_s for file in files)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("files", type=Path, nargs="+")
    files = parser.parse_args().files
    facts = [json.loads(run("info", file, "--json")) for file in files]
    seconds = sum(own["t_last_us"] - own["t_first_us"] for own in facts) / 1e6
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    with tempfile.TemporaryDirectory() as cache:
        os.environ["EVENTCLIP_CACHE"] = cache
        print(f"replay  {replay_s(files) / seconds:.3f} cores", flush=True)
        print(f"live    {live_s(files) / seconds:.3f} cores")


if __name__ == "__main__":
    main()
