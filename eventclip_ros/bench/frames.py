"""From a window's events to the frame at the model's size."""

from collections.abc import Iterator
from functools import partial

from eventclip_ros.bench.figure import Figure, median_ms
from eventclip_ros.bench.paper_frames import paper_frame
from eventclip_ros.bench.scene import patchwork
from eventclip_ros.bench.setup import Setup
from eventclip_ros.events.events import Events
from eventclip_ros.frames.render import renderer_for
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.presets import PRESETS
from eventclip_ros.spec.sensor import Sensor


def measure(_setup: Setup) -> Iterator[Figure]:
    for sensor in (Sensor(240, 180), Sensor(640, 480), Sensor(1280, 720)):
        count = PRESETS["paper"].framing.events_per_window(sensor)
        events = Events.join([chunk.events for chunk in patchwork(sensor, 0.4)])[:count]
        framings = {
            "default time bins": PRESETS["default"].framing,
            "relief frame": Framing(style="relief"),
            "paper frame": PRESETS["paper"].framing,
        }
        jobs = [
            partial(renderer_for(framing).views, events, sensor) for framing in framings.values()
        ]
        baseline_ms, *times_ms = median_ms(
            partial(paper_frame, events, sensor), *jobs, rounds=10, repeats=5
        )
        for name, time_ms in zip(framings, times_ms, strict=True):
            what = f"{name}, {len(events):,} events, {sensor}"
            yield Figure(what, time_ms, "ms", baseline_ms, "the paper's recipe in NumPy and PIL")
