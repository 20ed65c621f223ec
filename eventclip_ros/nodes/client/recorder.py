"""Some seconds of the live cameras, kept on disk so that memory does not grow with their rate."""

import functools
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Chunk
from eventclip_ros.events.packets.decoder import PacketDecoder
from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.nodes.client.client import DISCOVERY_S, Client
from eventclip_ros.nodes.inputs.camera import Camera
from eventclip_ros.recordings.recording import Picture
from eventclip_ros.support.errors import NodeError, PacketError

_PICTURE_EVERY_NS = 200_000_000


class Recorder(Camera):
    """Packets are written as they come, and decoded only when they are read back."""

    def __init__(self, client: Client, topic: str, file: IO[bytes]) -> None:
        super().__init__(client.node, topic, lambda _: None, max_backlog_s=60)
        self._client, self._file = client, file
        self._packets: list[tuple[Packet, int, int]] = []
        self._pictures: list[Picture] = []
        self._least_late_ns = 1 << 63

    def record(self, seconds: float, rgb_topic: str = "") -> None:
        """The seconds count from the first packet."""
        client = self._client
        if rgb_topic:
            from eventclip_ros.nodes.inputs.rgb_camera import RgbCamera

            rgb = RgbCamera(client.node, rgb_topic, self._keep)
            if not client.wait(lambda: rgb.tend() is None, 2 * DISCOVERY_S):
                raise NodeError(f"no RGB: {rgb.tend()}.\nGive --no-rgb to teach events alone.")
            self._packets.clear()
        if silence := self.await_packets(lambda: client.discover(lambda: self._packets)):
            raise NodeError(f"no events: {silence}")
        client.wait(lambda: False, seconds)
        self.close()
        if rgb_topic:
            rgb.close()

    def use(self, run: list[Packet]) -> None:
        for packet in run:
            self.decoder.check(packet)
            self._least_late_ns = min(self._least_late_ns, time.time_ns() - packet.stamp_ns)
            at = self._file.tell()
            self._packets.append((replace(packet, data=b""), at, self._file.write(packet.data)))

    def chunks(self) -> Iterator[Chunk]:
        decoder = PacketDecoder()
        for packet, at, length in self._packets:
            self._file.seek(at)
            if chunk := decoder.decode(replace(packet, data=self._file.read(length))):
                yield chunk

    def pictures(self) -> Iterator[Picture]:
        """With their arrival on the clock of the packets' stamps."""
        return (p._replace(arrived_ns=p.arrived_ns - self._least_late_ns) for p in self._pictures)

    def _keep(self, picture: Picture) -> None:
        kept, at = self._pictures, self._file.tell()
        if not kept or picture.arrived_ns - kept[-1].arrived_ns > _PICTURE_EVERY_NS:
            with suppress(PacketError):
                np.save(self._file, picture.pixels())
                kept.append(picture._replace(pixels=functools.partial(self._pixels_at, at)))

    def _pixels_at(self, at: int) -> NDArray[Any]:
        self._file.seek(at)
        return np.load(self._file)
