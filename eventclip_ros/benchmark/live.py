"""The three nodes over real DDS, with default settings and a simulated VGA camera."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from eventclip_ros.benchmark.figure import Figure
from eventclip_ros.benchmark.scene import patchwork
from eventclip_ros.events.packetizer import Packetizer
from eventclip_ros.nodes.plan import LaunchArguments
from eventclip_ros.nodes.rig import private_rig
from eventclip_ros.spec.errors import NodeError
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.settings import RecognizerSettings

_SECONDS = 10


def _memory_mb(pid: int, field: str) -> float:
    found = re.findall(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[0]) * 1024 / 1e6


def measure(settings: RecognizerSettings) -> Iterator[Figure]:
    chunks = patchwork(Sensor(640, 480), 1.0)
    list(Packetizer(start_ns=0).play(chunks[:1]))  # Compiles the encoder.
    with private_rig(LaunchArguments(device=settings.device)) as rig:
        ages_ms = rig.collect_ages_ms()
        rig.client.wait(lambda: False, 1.0)
        stream = Packetizer(start_ns=time.time_ns())
        rig.client.play(rig.topic, (p for _ in range(_SECONDS) for p in stream.play(chunks)))
        pids = {name: process.pid for name, process in rig.supervisor.processes.items()}
        windower_mb = _memory_mb(pids["windower"], "VmHWM")
        recognizer_mb = _memory_mb(pids["recognizer"], "VmRSS")
    if not ages_ms:
        raise NodeError("the recognizer gave no result")
    rate = sum(len(chunk.events) for chunk in chunks) / 1e6
    yield Figure(f"labels, live, 640x480 at {rate:.1f} Mev/s", len(ages_ms) / _SECONDS, "/s")
    yield Figure("age of a result, 95th percentile", float(np.percentile(ages_ms, 95)), "ms")
    yield Figure("windower memory, peak", windower_mb, "MB")
    yield Figure("recognizer memory, running", recognizer_mb, "MB")
