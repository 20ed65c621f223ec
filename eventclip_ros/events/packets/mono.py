"""The `mono` encoding: eight bytes an event, with nanoseconds after `time_base`."""

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Columns, Events
from eventclip_ros.events.jit import kernel
from eventclip_ros.events.packets.codec import Decoded, spanned_by, whole_words
from eventclip_ros.events.packets.packet import Packet


class Mono:
    """Decodes `mono`."""

    def resume(self, gap_us: int) -> None:
        """No state carries across packets."""

    def decode(self, packet: Packet) -> Decoded:
        words, incomplete = whole_words(packet, np.int64)
        events = Events.empty(len(words))
        base_us, base_ns = divmod(packet.time_base_ns, 1000)
        count = _decode(words, base_us, base_ns, *packet.sensor, events.columns)
        return spanned_by(events[:count], incomplete + len(words) - count)


@kernel
def _decode(
    words: NDArray[np.int64], base_us: int, base_ns: int, width: int, height: int, out: Columns
) -> int:
    xs, ys, ons, ts = out
    n = 0
    for word in words:
        x, y = word >> 32 & 0xFFFF, word >> 48 & 0x7FFF
        if x < width and y < height:
            t_us = base_us + (base_ns + (word & 0xFFFFFFFF)) // 1000
            xs[n], ys[n], ons[n], ts[n] = x, y, word < 0, t_us
            n += 1
    return n
