"""From events to the packets that a Prophesee driver would publish."""

from collections.abc import Iterable, Iterator

import numpy as np

from eventclip_ros.events.events import GAP_US, Chunk, Events
from eventclip_ros.events.packets.evt3 import encode_evt3
from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.spec.sensor import Sensor

PACKET_US = 4000
# At most 96 KB a packet, which Fast DDS delivers with its default settings.
_PACKET_EVENTS = 12_000
_LONGEST_PAUSE_US = 60_000_000


class Packetizer:
    """Makes one unbroken `evt3` stream out of any number of recordings, played in turn."""

    def __init__(self, *, start_ns: int, frame_id: str = "event_camera") -> None:
        self._start_ns = start_ns
        self._frame_id = frame_id
        self._seq = 0
        self.now_us = 0
        self.shift_ns = 0
        """What takes the stamps of the recording that plays to those of the stream."""

    def play(self, chunks: Iterable[Chunk], *, keep_gaps: bool = False) -> Iterator[Packet]:
        """The packets of a recording, from where the last one ended.

        With `keep_gaps`, a long time between two chunks stays without packets.
        """
        shift_us = None
        for chunk in chunks:
            if shift_us is None or chunk.restarted:
                shift_us = self.now_us - chunk.start_us
            if keep_gaps and (gap_us := chunk.start_us + shift_us - self.now_us) > GAP_US:
                self.now_us += min(gap_us, _LONGEST_PAUSE_US)
                shift_us = self.now_us - chunk.start_us
            self.shift_ns = self._start_ns + 1000 * (chunk.start_us + shift_us) - chunk.stamp_ns
            t_us = np.maximum.accumulate(np.maximum(chunk.events.t_us + shift_us, self.now_us))
            events = Events(*chunk.events.columns[:3], t_us)
            while len(events):
                # A clock that jumps, as from zero to the date, must not stall the playback.
                if (pause_us := int(events.t_us[0]) - self.now_us) > _LONGEST_PAUSE_US:
                    shift_us -= pause_us
                    events = events.shifted(-pause_us)
                end_us = self.now_us + PACKET_US
                count = min(int(np.searchsorted(events.t_us, end_us)), _PACKET_EVENTS)
                if count in (len(events), _PACKET_EVENTS):
                    end_us = int(events.t_us[count - 1])
                yield self._packet(events[:count], chunk.sensor, end_us)
                events = events[count:]
            yield from self.pause(chunk.sensor, chunk.end_us + shift_us - self.now_us)

    def pause(self, sensor: Sensor, duration_us: int) -> Iterator[Packet]:
        """The packets of a still scene, which hold time words alone."""
        for _ in range(min(duration_us, _LONGEST_PAUSE_US) // PACKET_US):
            yield self._packet(Events.empty(), sensor, self.now_us + PACKET_US)

    def _packet(self, events: Events, sensor: Sensor, end_us: int) -> Packet:
        data = encode_evt3(events, self.now_us, end_us)
        stamp_ns = self._start_ns + self.now_us * 1000
        self._seq, self.now_us = self._seq + 1, end_us
        return Packet("evt3", data, sensor, self._seq - 1, stamp_ns, frame_id=self._frame_id)
