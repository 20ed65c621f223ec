"""Detection: the detector against transformers' own, and the three nodes on a busy VGA scene."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from PIL import Image

from eventclip_ros.bench.figure import Figure, median_ms, memory_mb
from eventclip_ros.bench.scene import patchwork_views
from eventclip_ros.bench.setup import Setup
from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.events.simulator import SimulatedCamera, drifting
from eventclip_ros.frames.scene import render_scene
from eventclip_ros.models.detection.store import load_detector
from eventclip_ros.models.store import load_model
from eventclip_ros.nodes.client.demo import picture
from eventclip_ros.nodes.client.testbed import private_testbed
from eventclip_ros.nodes.common.messages import stamp_ns_of, tracks_of
from eventclip_ros.nodes.launch.plan import LaunchArguments
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import NodeError

_SENSOR = Sensor(640, 480)
_LABELS = ("cat", "motorcycle", "person")
_TURN_S, _ROUNDS = 2.0, 5
_THRESHOLD = 0.235  # Of the camera, for 5 million events a second.


def measure(setup: Setup) -> Iterator[Figure]:
    films = {label: _film(label) for label in _LABELS[:2]}
    yield from _live(setup, films)
    yield _detector(setup, films["cat"])


def _film(label: str) -> list[Chunk]:
    """Each label's picture has a side of its own."""
    things = [picture(label, 240), Image.new("RGBA", (1, 1))][:: 1 if label == _LABELS[0] else -1]
    views = drifting(patchwork_views(_SENSOR, _TURN_S), things, _TURN_S)
    return list(SimulatedCamera(_SENSOR, threshold=_THRESHOLD).watch(views))


def _detector(setup: Setup, chunks: list[Chunk]) -> Figure:
    from transformers import OwlViTForObjectDetection

    detector = load_detector(load_model(setup.recognizer.changed(labels=_LABELS)))
    device = detector.owl.runtime.device
    theirs = OwlViTForObjectDetection.from_pretrained(detector.owl.folder).to(device).eval()
    image, queries = (
        torch.randn(1, 3, 768, 768, device=device),
        torch.randn(1, 3, 512, device=device),
    )
    _, view = render_scene(Events.join([chunk.events for chunk in chunks[:20]]), _SENSOR)

    @torch.inference_mode()
    def baseline() -> None:
        """Without its text tower, which a user would run only once."""
        grid = theirs.image_embedder(image)[0]
        theirs.class_predictor(tokens := grid.flatten(1, 2), queries)
        theirs.box_predictor(tokens, grid).cpu()

    own_ms, their_ms = median_ms(
        lambda: detector.sight(detector.scene_of(view, slow=False)), baseline, rounds=7
    )
    name = f"reconstruction and detector, {detector.owl.runtime}"
    return Figure(name, own_ms, "ms", their_ms, "transformers' OWL-ViT in fp32, at 768 pixels")


def _live(setup: Setup, films: dict[str, list[Chunk]]) -> Iterator[Figure]:
    stream, turns = Packetizer(start_ns=0), []
    packets: list[Packet] = []
    for label in [*films] * _ROUNDS:
        turns.append((label, 1000 * stream.now_us))
        packets += stream.play(films[label])
    arguments = LaunchArguments(
        labels=",".join(_LABELS), device=setup.recognizer.device, detect=True
    )
    with private_testbed(arguments) as testbed:
        client = testbed.client
        heard = testbed.collect_detections()
        received, dropped = (testbed.collect("windower", k) for k in ("packets", "dropped_packets"))
        client.wait(lambda: False, 1.0)
        start_ns = time.time_ns()
        client.play(testbed.topic, (replace(p, stamp_ns=p.stamp_ns + start_ns) for p in packets))
        playing = [(at_ns, message) for at_ns, message in heard if at_ns > start_ns]
        seconds = (time.time_ns() - start_ns) / 1e9
        client.wait(lambda: False, 1.5)
        recognizer_mb = memory_mb(testbed.supervisor.processes["recognizer"].pid, "VmRSS")
    if not (ages_ms := [(at - stamp_ns_of(own)) / 1e6 for at, own in playing if own.detections]):
        raise NodeError("the recognizer found no object")

    shown = [(at_ns - start_ns, {t.label for t in tracks_of(own)}) for at_ns, own in playing]
    delays_s = []
    for label, from_ns in turns:
        before = [labels for at_ns, labels in shown if at_ns <= from_ns]
        if before and label in before[-1]:  # Its track from an earlier turn still stands.
            continue
        found = (at_ns for at_ns, labels in shown if at_ns > from_ns and label in labels)
        delays_s.append(min((next(found, np.inf) - from_ns) / 1e9, _TURN_S))

    rate = _ROUNDS * sum(len(c.events) for own in films.values() for c in own) / seconds / 1e6
    new_stamps = {stamp_ns_of(message) for _, message in playing}
    yield Figure(f"boxes, live, {_SENSOR} at {rate:.1f} Mev/s", len(new_stamps) / seconds, "/s")
    yield Figure("their age, 95th percentile", float(np.percentile(ages_ms, 95)), "ms")
    yield Figure(
        f"until a new object is reported, median of {len(delays_s)}",
        float(np.median(delays_s)),
        "s",
    )
    missed = len(packets) - int(received[-1]) + int(dropped[-1])
    yield Figure(f"lost or dropped, of {len(packets):,}", missed, "packets")
    yield Figure("recognizer memory", recognizer_mb, "MB")
