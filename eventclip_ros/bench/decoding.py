"""Decoding `evt3`, alone and with the noise filter and the windows."""

import itertools
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import evt3

from eventclip_ros.bench.figure import Figure, median_ms
from eventclip_ros.bench.scene import patchwork
from eventclip_ros.bench.setup import Setup
from eventclip_ros.events.denoise import Denoiser
from eventclip_ros.events.events import Chunk
from eventclip_ros.events.packets.decoder import PacketDecoder
from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.events.slicing.by_tick import TickSlicer
from eventclip_ros.recordings.bags.bag import Bag
from eventclip_ros.recordings.files.source import read_header
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.settings import WindowerSettings
from eventclip_ros.support.errors import RecordingError

_PACKET_BYTES = 1 << 17
_BASELINE = "PyPI's evt3, on the same packets"


def _cut(data: bytes, sensor: Sensor) -> list[Packet]:
    starts = enumerate(range(0, len(data), _PACKET_BYTES))
    return [Packet("evt3", data[at : at + _PACKET_BYTES], sensor, seq) for seq, at in starts]


def _packets_of(path: Path) -> list[Packet]:
    recording = open_recording(path)
    if recording.format == "EVT 3.0":
        data = path.read_bytes()[read_header(path, b"%")[1] :]
        return _cut(data, next(recording.chunks()).sensor)
    packets = list(Bag(path, ReadOptions()).packets()) if "bag" in recording.format else []
    if not packets or packets[0].encoding != "evt3":
        raise RecordingError(f"{path} is not in evt3")
    return packets


def _theirs(payloads: list[bytes], sensor: Sensor) -> int:
    decoder = evt3.Decoder(*sensor)
    return sum(len(decoder.feed(payload)) for payload in payloads)


def _chunks(packets: list[Packet]) -> Iterator[Chunk]:
    """As they are read from a bag."""
    decoder = PacketDecoder()
    return filter(None, itertools.starmap(decoder.decode, decoder.runs(packets)))


def _decode(packets: list[Packet]) -> int:
    return sum(len(chunk.events) for chunk in _chunks(packets))


def _window(packets: list[Packet]) -> None:
    """Up to each tick's events. Rendering those is a stage of its own."""
    settings, sensor = WindowerSettings(), packets[0].sensor
    denoiser = Denoiser(sensor, support_us=settings.support_us(Framing()))
    cutter = TickSlicer(
        tick_us=round(1e6 / settings.rate_hz),
        count=Framing().events_per_window(sensor),
        max_age_us=round(1e6 * settings.max_age_s),
    )
    for chunk in _chunks(packets):
        list(cutter.push(chunk.with_events(denoiser.filter(chunk.events))))


def _joined(packets: list[Packet]) -> list[Packet]:
    data = b"".join(packet.data for packet in packets)
    return _cut(data, packets[0].sensor)


def measure(setup: Setup) -> Iterator[Figure]:
    streams = {path.name: _packets_of(path) for path in setup.recordings} or {
        f"simulated {sensor}": list(Packetizer(start_ns=0).play(patchwork(sensor, 0.5)))
        for sensor in (Sensor(640, 480), Sensor(1280, 720))
    }
    for name, own in streams.items():
        for packets in (own, joined) if len(joined := _joined(own)) != len(own) else (own,):
            theirs = partial(_theirs, [bytes(p.data) for p in packets], packets[0].sensor)
            ours = (partial(job, packets) for job in (_decode, _window))
            times_ms = median_ms(theirs, *ours, rounds=15)
            baseline, alone, whole = (_decode(packets) / ms / 1e3 for ms in times_ms)
            size = f"{statistics.median(len(packet.data) for packet in packets) / 1024:.0f} KB"
            yield Figure(f"decoding {name}, packets of {size}", alone, "Mev/s", baseline, _BASELINE)
            yield Figure("the same, denoised and windowed", whole, "Mev/s", baseline, _BASELINE)
