"""Removes what a real sensor adds to a scene: hot pixels, background noise and mains flicker.

The filter goes event by event, so its output does not depend on where packets end. Its state is
kept for cells of 4×4 pixels, which fits a processor's cache even for an HD sensor.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from eventclip_ros.events.denoise_kernels import MARK_EVERY, MASK_AGE_BITS, filter_events, new_cells
from eventclip_ros.events.events import Events
from eventclip_ros.spec.sensor import Sensor


@dataclass
class NoiseCounts:
    """Events removed so far, by cause."""

    hot_pixel_events: int = 0
    flicker_events: int = 0
    noise_events: int = 0


class Denoiser:
    """Filters one sensor's stream."""

    def __init__(
        self, sensor: Sensor, *, support_us: int, counts: NoiseCounts | None = None
    ) -> None:
        """An event is noise if its cell had no other within `support_us`. 0 keeps all such."""
        self._cells = new_cells(sensor)
        self._support_us = support_us
        self._origin_us: int | None = None
        self._flicker = 0
        self._marks_us: deque[int] = deque(maxlen=4096)
        self.counts = counts or NoiseCounts()

    def filter(self, events: Events) -> Events:
        if not len(events):
            return events
        if self._origin_us is None:
            self._origin_us = int(events.t_us[0]) - (1 << MASK_AGE_BITS)
        kept = Events.empty(len(events))
        marks_us = np.empty(len(events) // MARK_EVERY + 2, np.int64)
        before = self._flicker % MARK_EVERY
        count, hot, flicker = filter_events(
            events.columns,
            self._cells,
            self._origin_us,
            self._support_us,
            kept.columns,
            marks_us,
            before,
        )
        self._flicker += flicker
        self._marks_us.extend(marks_us[: (before + flicker) // MARK_EVERY].tolist())
        self.counts.hot_pixel_events += hot
        self.counts.flicker_events += flicker
        self.counts.noise_events += len(events) - count - hot - flicker
        # A view of a few events would keep the room for all of them alive.
        return kept[:count] if 4 * count > len(kept) else kept[np.arange(count)]

    def flicker_during(self, events: Events) -> int:
        """About how many events were removed as flicker in the time of these."""
        if not len(events):
            return 0
        first_us, last_us = int(events.t_us[0]), int(events.t_us[-1])
        return MARK_EVERY * sum(first_us <= t_us < last_us for t_us in self._marks_us)
