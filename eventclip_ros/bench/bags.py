"""Reading, decoding and windowing a bag, without the model."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from eventclip_ros.bench.figure import Figure, median_ms
from eventclip_ros.bench.scene import patchwork
from eventclip_ros.bench.setup import Setup
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.pipeline.windower import Windower
from eventclip_ros.recordings.bags.writer import BagWriter
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.settings import RecognizerSettings, WindowerSettings

_SECONDS = 6


def _window(bag: Path, settings: RecognizerSettings) -> None:
    windower = Windower(WindowerSettings(), settings.model_spec().framing)
    for chunk in open_recording(bag).chunks():
        list(windower.push(chunk))


def measure(setup: Setup) -> Iterator[Figure]:
    for sensor in (Sensor(640, 480), Sensor(1280, 720)):
        chunks, stream = patchwork(sensor, 1 / 3), Packetizer(start_ns=10**18)
        count = 3 * _SECONDS * sum(len(chunk.events) for chunk in chunks)
        with tempfile.TemporaryDirectory() as scratch:
            with BagWriter(Path(scratch, "bag")) as bag:
                for packet in (p for _ in range(3 * _SECONDS) for p in stream.play(chunks)):
                    bag.add_packet(packet)
            (time_ms,) = median_ms(
                partial(_window, Path(scratch, "bag"), setup.recognizer), rounds=3
            )
        what = f"bag to windows, {sensor} at {count / _SECONDS / 1e6:.1f} Mev/s"
        yield Figure(what, count / time_ms / 1e3, "Mev/s")
