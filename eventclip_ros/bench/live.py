"""The three nodes over real DDS, with default settings and a simulated VGA camera."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eventclip_ros.bench.figure import Figure, memory_mb
from eventclip_ros.bench.scene import patchwork
from eventclip_ros.bench.setup import Setup
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.nodes.client.testbed import private_testbed
from eventclip_ros.nodes.launch.plan import LaunchArguments
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import NodeError

_SECONDS = 15


def measure(setup: Setup) -> Iterator[Figure]:
    chunks = patchwork(Sensor(640, 480), 1.0)
    stream = Packetizer(start_ns=0)  # Packed ahead, since a real camera costs the robot no time.
    packets = [packet for _ in range(_SECONDS) for packet in stream.play(chunks)]
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        # Any best label counts, so that results go out on `classification`.
        file.write("/**: {ros__parameters: {enter_confidence: 1.0e-9, confirmations: 1}}")
        file.flush()
        arguments = LaunchArguments(device=setup.recognizer.device, params_file=file.name)
        with private_testbed(arguments) as testbed:
            ages_ms, model_ms = (
                testbed.collect_ages_ms("classification"),
                testbed.collect("recognizer", "model_ms"),
            )
            results = testbed.collect_ages_ms()
            testbed.client.wait(lambda: False, 1.0)
            now_ns = time.time_ns()
            testbed.client.play(
                testbed.topic, (replace(p, stamp_ns=p.stamp_ns + now_ns) for p in packets)
            )
            windower_mb = memory_mb(testbed.supervisor.processes["windower"].pid, "VmHWM")
    if not ages_ms:
        raise NodeError("the recognizer gave no result")
    rate = sum(len(chunk.events) for chunk in chunks) / 1e6
    yield Figure(f"results, live, 640x480 at {rate:.1f} Mev/s", len(results) / _SECONDS, "/s")
    own_ms = float(np.median([ms for ms in map(float, model_ms) if ms]))
    yield Figure(
        "age of a label, 95th percentile",
        float(np.percentile(ages_ms, 95)),
        "ms",
        own_ms,
        "the model's own time",
    )
    yield Figure("windower memory, peak", windower_mb, "MB")
