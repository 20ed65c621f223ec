"""Windows of a running stream: the newest events at each tick of sensor time."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import GAP_US, Chunk, Events
from eventclip_ros.events.jit import kernel

# Time words run a little ahead of events that are still to come. Waiting this long before they
# alone end a tick keeps the windows independent of where packets end.
JITTER_US = 20_000
# A chunk that jumps further than this in time yields no tick for most of the jump.
_LONGEST_PAUSE_US = 2_000_000


class TickSlicer:
    """Cuts windows on a grid that starts at the first event."""

    def __init__(self, *, tick_us: int, count: int, max_age_us: int) -> None:
        self._tick_us = tick_us
        self._count = count
        self._max_age_us = max_age_us
        self._parts: deque[Events] = deque()
        self._held = 0
        self.next_us: int | None = None
        self._latest_us = int(np.iinfo(np.int64).min)

    def is_far_past(self, t_us: int) -> bool:
        """True once a corrupt time has taken the grid into the future, where no tick comes."""
        return self._latest_us > t_us + GAP_US

    def push(self, chunk: Chunk) -> Iterator[tuple[int, Events]]:
        """Yield each tick that the chunk completes, with the events before it, which may be few."""
        events = chunk.events
        if len(events):
            t_us = _never_falling(events.t_us, self._latest_us)
            events = Events(events.x, events.y, events.on, t_us)
            self._latest_us = int(t_us[-1])
            if self.next_us is None:
                self.next_us = int(t_us[0]) + self._tick_us
        if self.next_us is None:
            return
        reached_us = max(self._latest_us, chunk.end_us - JITTER_US)
        while (tick_us := self.next_us) <= reached_us:
            before = int(np.searchsorted(events.t_us, tick_us))
            self._keep(events[:before])
            events = events[before:]
            window = self._window(tick_us)
            self.next_us += self._tick_us
            pause_us = (int(events.t_us[0]) if len(events) else reached_us) - tick_us
            if not len(window) and pause_us > _LONGEST_PAUSE_US:
                self.next_us += max(pause_us // self._tick_us - 1, 0) * self._tick_us
            yield tick_us, window
        self._keep(events)

    def rest(self) -> tuple[int, Events]:
        """As if a tick came just after the last event."""
        return self._latest_us + 1, self._window(self._latest_us + 1)

    def unfinished(self) -> Events:
        """The events since the last tick."""
        return self._window(self.next_us or 0)

    def _keep(self, events: Events) -> None:
        if len(events):
            self._parts.append(events)
            self._held += len(events)
            while self._held - len(self._parts[0]) >= self._count:
                self._held -= len(self._parts.popleft())

    def _window(self, tick_us: int) -> Events:
        window = Events.join(list(self._parts))[-self._count :]
        window = window[int(np.searchsorted(window.t_us, tick_us - self._max_age_us)) :]
        self._parts.clear()
        self._held = 0
        self._keep(window)
        return window


@kernel
def _never_falling(t_us: NDArray[np.int64], floor_us: int) -> NDArray[np.int64]:
    """The running maximum. Times that are in order already, the usual case, are not copied."""
    falls = t_us[0] < floor_us
    for i in range(1, len(t_us)):
        falls |= t_us[i] < t_us[i - 1]
    if not falls:
        return t_us
    rising = np.empty_like(t_us)
    for i in range(len(t_us)):
        floor_us = max(floor_us, t_us[i])
        rising[i] = floor_us
    return rising
