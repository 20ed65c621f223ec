"""iniVation's plain encoding: eight bytes an event, with 31 bits of time."""

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Columns, Events
from eventclip_ros.events.jit import kernel
from eventclip_ros.events.packets.codec import Decoded, spanned_by, whole_words
from eventclip_ros.events.packets.packet import Packet

_WRAP_US = 1 << 31
_NEAR_WRAP_US = 1 << 24


class Libcaer:
    """Decodes `libcaer`."""

    def __init__(self) -> None:
        self._time_base_ns = -1
        self._state = np.zeros(2, np.int64)

    def resume(self, gap_us: int) -> None:
        """Each event carries its own address and time, so a gap spoils nothing."""

    def decode(self, packet: Packet) -> Decoded:
        words, incomplete = whole_words(packet, np.int64)
        if packet.time_base_ns != self._time_base_ns:  # A new base includes the wraps so far.
            self._time_base_ns = packet.time_base_ns
            self._state[:] = packet.time_base_ns // 1000, 0
        events = Events.empty(len(words))
        count = _decode(words, self._state, *packet.sensor, events.columns)
        return spanned_by(events[:count], incomplete + len(words) - count)


@kernel
def _decode(
    words: NDArray[np.int64], state: NDArray[np.int64], width: int, height: int, out: Columns
) -> int:
    xs, ys, ons, ts = out
    base_us, last = state
    n = 0
    for word in words:
        low = word >> 32 & (_WRAP_US - 1)
        if last - low > _WRAP_US - _NEAR_WRAP_US:
            base_us += _WRAP_US
        last = low
        x, y = word >> 17 & 0x7FFF, word >> 2 & 0x7FFF
        if x < width and y < height:
            xs[n], ys[n], ons[n], ts[n] = x, y, word >> 1 & 1, base_us + low
            n += 1
    state[0], state[1] = base_us, last
    return n
