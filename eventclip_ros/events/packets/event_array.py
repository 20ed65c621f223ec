"""The `EventArray` messages of older drivers, viewed in place instead of deserialised."""

import numpy as np

from eventclip_ros.events.events import Events
from eventclip_ros.events.packets.codec import Decoded, spanned_by
from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.spec.sensor import Box

_FIELDS = {"names": ["x", "y", "s", "ns", "on"], "formats": ["<u2", "<u2", "<u4", "<u4", "u1"]}
_PACKED = np.dtype({**_FIELDS, "offsets": [0, 2, 4, 8, 12]})  # type: ignore[call-overload]
# In CDR the first event is packed too. Each later x starts at byte 14 of the one before, so the
# time needs two bytes of padding, and the events are 16 bytes apart.
_ALIGNED = np.dtype({**_FIELDS, "offsets": [1, 3, 7, 11, 15]})  # type: ignore[call-overload]


class EventArray:
    """Decodes `uint16 x, uint16 y, time ts, bool polarity`, serialised by ROS 1 or as CDR."""

    def __init__(self, *, cdr: bool) -> None:
        self._cdr = cdr

    def resume(self, gap_us: int) -> None:
        """No state carries across packets."""

    def decode(self, packet: Packet) -> Decoded:
        split = _PACKED.itemsize if self._cdr else len(packet.data)
        parts = []
        for data, layout in ((packet.data[:split], _PACKED), (packet.data[split:], _ALIGNED)):
            rows = np.frombuffer(data, layout, len(data) // layout.itemsize)
            t_us = rows["s"].astype(np.int64) * 10**6 + rows["ns"] // 1000
            parts.append(Events.of(rows["x"], rows["y"], rows["on"], t_us))
        events = everything = Events.join(parts)
        if len(events) and (
            events.x.max() >= packet.sensor.width or events.y.max() >= packet.sensor.height
        ):
            events = events.cropped(Box(0, 0, *packet.sensor))
        return spanned_by(events, len(everything) - len(events))
