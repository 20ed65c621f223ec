"""Long simulated streams through the stages, offline.

python benchmarks/endurance.py noise     # an hour on each of two sensors must give no label
python benchmarks/endurance.py boxes     # the same, with detection on
python benchmarks/endurance.py stamps    # eight hours of wraps, drift and loss must keep time
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.events.packets.decoder import PacketDecoder
from eventclip_ros.events.packets.evt3 import encode_evt3
from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.models.detection.store import load_detector
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.replay import Replay
from eventclip_ros.pipeline.scene_recognizer import SceneRecognizer
from eventclip_ros.pipeline.windower import Windower
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.settings import WindowerSettings

SPELL_S = 20


def junk(sensor: Sensor, random: np.random.Generator) -> Events:
    """One second of noise and hot pixels, and perhaps of a lamp, at random strengths."""
    width, height = sensor
    count = int(min(width * height * 10 ** random.uniform(-2, 0.5), 400_000))
    parts: list[tuple[Any, ...]] = [
        (
            random.integers(width, size=count),
            random.integers(height, size=count),
            random.random(count) < random.uniform(0.3, 0.9),
            random.random(count),
        )
    ]
    for _ in range(random.integers(20)):
        count = int(10 ** random.uniform(1, 4))
        x, y = (np.full(count, random.integers(side)) for side in sensor)
        parts.append(
            (x, y, random.random(count) < random.choice([0, 0.5, 1]), random.random(count))
        )
    if random.random() < 0.5:
        count, hz = int(10 ** random.uniform(4, 5.6)), random.choice([100, 120])
        radius = random.uniform(0.03, 1) * height * np.sqrt(random.random(count))
        angle, on = random.uniform(0, 2 * np.pi, count), random.random(count) < 0.5
        across = random.uniform(0, width) + radius * np.cos(angle)
        down = random.uniform(0, height) + radius * np.sin(angle)
        t = (random.integers(hz, size=count) + 0.5 * on + random.uniform(0.05, 0.4, count)) / hz
        inside = (across >= 0) & (across < width) & (down >= 0) & (down < height)
        parts.append((across[inside], down[inside], on[inside], t[inside]))
    x, y, on, t = map(np.concatenate, zip(*parts, strict=True))
    return Events.of(x, y, on, t * 1e6)[np.argsort(t)]


def junk_stream(sensor: Sensor, seconds: int) -> Iterator[Chunk]:
    """Each spell repeats its second, which also repeats its windows and spares the model."""
    random = np.random.default_rng(0)
    for second in range(seconds):
        if second % SPELL_S == 0:
            events = junk(sensor, random)
        yield Chunk.of(events.shifted(second * 10**6), sensor)


def noise(seconds: int, *, detect: bool = False) -> bool:
    settings, clean = RobotSettings(), True
    model = load_model(settings.recognizer)
    for sensor in (Sensor(240, 180), Sensor(1280, 720)):
        recording = Recording(Path(), "simulated", lambda s=sensor: junk_stream(s, seconds))  # type: ignore[misc]
        states, highest = Counter[str](), 0.0
        stage = SceneRecognizer(load_detector(model), cache=True) if detect else None
        for step in (replay := Replay(recording, model, settings, stage)):
            replay.sights.clear()
            states[step.decision.state.value] += 1
            highest = max(
                highest, step.scores.ranking[0][1] if step.scores and step.scores.ranking else 0
            )
        print(f"{sensor}: ticks by state {dict(states)}, highest confidence {highest:.3f}")
        clean &= not states["recognized"]
    return clean


def stamps(seconds: int) -> bool:
    """The sensor's clock starts at 3 s, runs 100 ppm slow, and its packets come up to 3 ms late."""
    random, sensor, packet_us = np.random.default_rng(0), Sensor(64, 64), 50_000
    decoder, windower = (
        PacketDecoder(),
        Windower(WindowerSettings(rate_hz=1, min_events=20), Framing(size=32)),
    )
    steps = np.arange(100)
    corner = 40 * (steps >= 50)  # Two patches, which count as a scene.
    events = Events.of(corner + steps % 12, corner + steps % 11, steps % 12 > 5, 500 * steps)

    def host_ns(t_us: int) -> int:
        return 1_700_000_000 * 10**9 + t_us * 1000 + t_us // 10

    worst_ns = 0
    for seq in range(seconds * 10**6 // packet_us):
        if random.random() < 0.01 or seq % 20_000 >= 19_000:  # Single losses, and ones of 50 s.
            continue
        t_us = 3_000_000 + seq * packet_us
        data = encode_evt3(events.shifted(t_us), t_us, t_us + packet_us - 1)
        chunk = decoder.decode(
            Packet("evt3", data, sensor, seq, host_ns(t_us) + int(random.integers(3_000_000)))
        )
        assert chunk is not None
        worst_ns = max(worst_ns, 1000 * abs(chunk.start_us - t_us))
        for window in filter(None, (tick.window for tick in windower.push(chunk))):
            worst_ns = max(worst_ns, abs(window.stamp_ns - host_ns(window.t_last_us)))
    print(
        f"{windower.windows} windows, {decoder.counts}, worst stamp off by {worst_ns / 1e6:.2f} ms"
    )
    return worst_ns < 5_000_000 and windower.windows > 0.9 * seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    checks: dict[str, tuple[Callable[[int], bool], int]] = {
        "noise": (noise, 3600),
        "boxes": (partial(noise, detect=True), 3600),
        "stamps": (stamps, 8 * 3600),
    }
    parser.add_argument("what", choices=checks)
    parser.add_argument("--seconds", type=int)
    arguments = parser.parse_args()
    check, seconds = checks[arguments.what]
    sys.exit(not check(arguments.seconds or seconds))
