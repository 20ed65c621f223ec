"""How long commands and the nodes take to start."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from eventclip_ros.bench.figure import Figure, median_ms, memory_mb
from eventclip_ros.bench.scene import patchwork
from eventclip_ros.bench.setup import Setup
from eventclip_ros.datasets.taught import write_example
from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.nodes.client.testbed import private_testbed
from eventclip_ros.nodes.launch.plan import LaunchArguments
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import NodeError

_SENSOR = Sensor(346, 260)


def _command(*arguments: object) -> None:
    command = [sys.executable, "-m", "eventclip_ros", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def measure(setup: Setup) -> Iterator[Figure]:
    chunks = patchwork(_SENSOR, 1 / 3)
    with tempfile.TemporaryDirectory() as scratch:
        file, packed = Path(scratch, "small.npz"), Path(scratch, "packed")
        write_example(Chunk.of(Events.join([chunk.events for chunk in chunks]), _SENSOR), file)
        help_ms, info_ms = median_ms(
            partial(_command, "--help"), partial(_command, "info", file), rounds=3
        )
        yield Figure("eventclip --help", help_ms / 1000, "s")
        yield Figure("eventclip info, on a small file", info_ms / 1000, "s")

        _command("pack", "--out", packed)
        for _ in range(2):  # The first start warms the caches.
            start_s = time.monotonic()
            arguments = LaunchArguments(model=str(packed), device=setup.recognizer.device)
            with private_testbed(arguments, ready=False) as testbed:
                results = testbed.collect_ages_ms()
                # A label takes two results.
                while len(results) < 2:
                    if time.monotonic() - start_s > 300:
                        raise NodeError("the recognizer gave no result")
                    stream = Packetizer(start_ns=time.time_ns())
                    packets = (
                        p for _ in range(30) for p in stream.play(chunks) if len(results) < 2
                    )
                    testbed.client.play(testbed.topic, packets)
                took_s = time.monotonic() - start_s
                recognizer_mb = memory_mb(testbed.supervisor.processes["recognizer"].pid, "VmRSS")
    yield Figure("start to the first label, packed default", took_s, "s")
    yield Figure("recognizer memory, packed default", recognizer_mb, "MB")
