"""Host time from sensor time."""

from collections import deque


class HostClock:
    """Estimates the offset between the clocks from the stamps of recent packets.

    A packet is stamped late by a delay that varies but is never negative, so the smallest recent
    offset is the best. Over the 2 s that count, a drift of 100 ppm comes to 0.2 ms.
    """

    _MEMORY_US = 2_000_000

    def __init__(self) -> None:
        # (sensor time, offset), with rising offsets: the first is the minimum.
        self._candidates: deque[tuple[int, int]] = deque()

    def observe(self, t_us: int, stamp_ns: int) -> None:
        offset_ns = stamp_ns - t_us * 1000
        while self._candidates and self._candidates[-1][1] >= offset_ns:
            self._candidates.pop()
        self._candidates.append((t_us, offset_ns))
        # The bound on the length holds even if sensor time stands still.
        while abs(t_us - self._candidates[0][0]) > self._MEMORY_US or len(self._candidates) > 4096:
            self._candidates.popleft()

    def stamp_ns(self, t_us: int) -> int:
        return t_us * 1000 + self._candidates[0][1]
