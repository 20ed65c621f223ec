"""From a camera's packets to chunks of events, through loss, repeats and restarts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from eventclip_ros.events.events import GAP_US, Chunk
from eventclip_ros.events.packets.codec import Codec
from eventclip_ros.events.packets.event_array import EventArray
from eventclip_ros.events.packets.evt3 import Evt3
from eventclip_ros.events.packets.libcaer import Libcaer
from eventclip_ros.events.packets.libcaer_cmp import LibcaerCmp
from eventclip_ros.events.packets.mono import Mono
from eventclip_ros.events.packets.packet import CDR_ARRAY, ROS1_ARRAY, Packet
from eventclip_ros.spec.sensor import MAX_SIDE, Sensor
from eventclip_ros.support.errors import PacketError

MAX_PACKET_MIB = 4
MAX_ARRAY_MIB = 32  # An EventArray spends 16 bytes on an event.
_RUN_BYTES, _RUN_NS = 1 << 17, 100_000_000

CODECS: dict[str, Callable[[], Codec]] = {
    "evt3": Evt3,
    "libcaer_cmp": LibcaerCmp,
    "libcaer": Libcaer,
    "mono": Mono,
    CDR_ARRAY: lambda: EventArray(cdr=True),
    ROS1_ARRAY: lambda: EventArray(cdr=False),
}


@dataclass
class PacketCounts:
    """Totals since the decoder was made."""

    packets: int = 0
    events: int = 0
    lost_packets: int = 0
    repeated_packets: int = 0
    refused_packets: int = 0
    dropped_packets: int = 0
    skipped_words: int = 0
    restarts: int = 0


class PacketDecoder:
    """Decodes one camera's stream."""

    def __init__(self) -> None:
        self.counts = PacketCounts()
        self._codec: Codec = Evt3()
        self._seen: Packet | None = None
        self._decoded: Packet | None = None
        self._end_us: int | None = None
        self._restarted = False
        self._gap = False

    def runs(self, packets: Iterable[Packet]) -> Iterator[list[Packet]]:
        """Groups to `decode` at once, since a small packet costs more than its events do.

        Only `evt3` is joined, and only where nothing is lost, repeated or changed.
        """
        last, room, until_ns = self._seen, 0, 0
        run: list[Packet] = []
        try:
            for packet in packets:
                joins, size = last is not None and _continues(last, packet), len(packet.data)
                if not (joins and size <= room and packet.stamp_ns < until_ns):
                    yield from [run] if run else ()
                    room = _RUN_BYTES if joins and packet.sensor.supported else 0
                    run, until_ns = [], packet.stamp_ns + _RUN_NS
                run.append(last := packet)
                room -= size
        except Exception:  # A file that is cut off keeps its last packets.
            yield from [run] if run else ()
            raise
        yield from [run] if run else ()

    def decode(self, packet: Packet, *rest: Packet) -> Chunk | None:
        """The events of a packet or a run, or None if there is no time in it.

        Raises PacketError for a bad packet.
        """
        if packet.encoding == "trigger" or not self._follow(packet):
            return None
        self.check(packet)
        last, self._decoded = self._decoded, packet
        if last is None or (last.encoding, last.sensor) != (packet.encoding, packet.sensor):
            self._restarted = last is not None or self._end_us is not None
            self._codec = CODECS[packet.encoding]()
        elif self._gap:
            self._codec.resume(max(packet.stamp_ns - last.stamp_ns, 0) // 1000)
        self._gap = False
        if rest:
            self._seen = self._decoded = rest[-1]
            self.counts.packets += len(rest)
            packet = replace(packet, data=b"".join([packet.data, *[each.data for each in rest]]))

        events, span_us, skipped = self._codec.decode(packet)
        self.counts.events += len(events)
        self.counts.skipped_words += skipped
        if span_us is None:
            return None
        went_back = self._end_us is not None and span_us[0] < self._end_us - GAP_US
        restarted, self._restarted = self._restarted or went_back, False
        self.counts.restarts += restarted
        self._end_us = span_us[1]
        stamp_ns = packet.stamp_ns or span_us[0] * 1000  # Some drivers leave the header empty.
        return Chunk(events, packet.sensor, *span_us, stamp_ns, packet.frame_id, restarted)

    def drop(self, packet: Packet) -> None:
        """Pass over a packet that there is no time to decode."""
        self._follow(packet)
        self.counts.dropped_packets += 1
        self._gap = True

    def _follow(self, packet: Packet) -> bool:
        """Compare `seq` and the stamp with the last packet's. False for a repeated packet."""
        last, self._seen = self._seen, packet
        self.counts.packets += 1
        if last is None:
            return True
        if packet.seq == last.seq and packet == last:
            self.counts.repeated_packets += 1
            return False
        if packet.seq < last.seq or packet.stamp_ns < last.stamp_ns - GAP_US * 1000:
            self._decoded = None
        elif packet.seq > last.seq + 1:
            self.counts.lost_packets += packet.seq - last.seq - 1
            self._gap = True
        return True

    def check(self, packet: Packet) -> None:
        """Raise PacketError for a packet that cannot be decoded at all."""
        limit_mib = MAX_ARRAY_MIB if packet.encoding in (CDR_ARRAY, ROS1_ARRAY) else MAX_PACKET_MIB
        if packet.encoding not in CODECS:
            reason = f"the encoding {packet.encoding!r:.40} is not evt3, libcaer(_cmp) or mono"
        elif not packet.sensor.supported:
            reason = f"the sensor size {packet.sensor} is outside 1x1 to {MAX_SIDE}x{MAX_SIDE}"
        elif len(packet.data) > limit_mib << 20:
            reason = f"a packet of {len(packet.data)} bytes is above the limit of {limit_mib} MiB"
        else:
            return
        self.counts.refused_packets += 1
        self._gap = True
        raise PacketError(reason)


def _continues(last: Packet, packet: Packet) -> bool:
    return (
        packet.seq == last.seq + 1
        and packet.stamp_ns > last.stamp_ns  # Without stamps, a run could span any time.
        and packet.encoding == last.encoding == "evt3"
        and packet.sensor == last.sensor
        and len(packet.data) > 0
        and len(packet.data) % 2 == 0
    )


def compile_codecs() -> None:
    """Compile or load the kernels now, so that the first real packet does not wait for Numba."""
    time_words = b"\x00\x80\x00\x60" * 2
    for encoding in CODECS:
        PacketDecoder().decode(Packet(encoding, time_words, Sensor(1, 1)))
