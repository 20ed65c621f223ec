"""Which RGB picture belongs to a window, whichever clock stamped it."""

from collections import deque

from eventclip_ros.events.clock import HostClock
from eventclip_ros.events.events import GAP_US
from eventclip_ros.pipeline.window import Window
from eventclip_ros.recordings.recording import Picture

_MOST_GAP_NS = 200_000_000
_FRESH_NS = 600_000_000
_LATENCIES_NS = (-50_000_000, 250_000_000)
# Real clocks drift by a tenth of this. What falls behind faster is late.
_MOST_DRIFT = 1e-3
_KEPT_NS = 1_000_000_000
_KEPT_EVERY_NS = 8_000_000


class Pairer:
    """Arrival times are on one clock of the caller's choice.

    A camera stamps in the clock of the event packets' headers, or, as a DAVIS does, in the event
    sensor's. The one that gives it a likely latency is taken. If neither does, its quickest
    pictures count as having none.
    """

    def __init__(self) -> None:
        self._pictures: deque[Picture] = deque()
        self._least_lag_ns = 0.0
        self._windows: HostClock | None = None
        self._sensor_shift_ns = 0
        self._epoch = 0
        self._first_latencies: dict[str, int] = {}
        self.clock = "unknown"

    def hear_picture(self, picture: Picture) -> None:
        lag_ns, pictures = picture.arrived_ns - picture.stamp_ns, self._pictures
        if pictures and picture.stamp_ns < pictures[-1].stamp_ns - 1000 * GAP_US:  # It restarted.
            pictures.clear()
        # A driver that sets no stamps leaves only the arrival.
        if not picture.stamp_ns:
            picture, lag_ns = picture._replace(stamp_ns=picture.arrived_ns), 0
        if pictures:
            drift_ns = _MOST_DRIFT * (picture.arrived_ns - pictures[-1].arrived_ns)
            lag_ns = min(lag_ns, round(self._least_lag_ns + drift_ns))
        self._least_lag_ns = lag_ns
        if len(pictures) > 1 and picture.stamp_ns - pictures[-2].stamp_ns < _KEPT_EVERY_NS:
            pictures.pop()
        pictures.append(picture)
        while picture.arrived_ns - pictures[0].arrived_ns > _KEPT_NS:
            pictures.popleft()

    def hear_window(self, window: Window, arrived_ns: int) -> None:
        if not self._windows or window.epoch != self._epoch:
            self._windows, self._epoch, self._first_latencies = HostClock(), window.epoch, {}
        self._windows.observe(window.stamp_ns // 1000, arrived_ns)
        self._sensor_shift_ns = window.stamp_ns - 1000 * window.t_last_us

    def picture_for(self, window: Window) -> Picture | None:
        """The picture nearest to the window's end, unless too far, with its stamp on that clock."""
        shift_ns = self._shift_ns()
        shifted = [p._replace(stamp_ns=p.stamp_ns + shift_ns) for p in self._pictures]
        nearest = min(shifted, key=lambda p: abs(p.stamp_ns - window.stamp_ns), default=None)
        return (
            nearest if nearest and abs(nearest.stamp_ns - window.stamp_ns) <= _MOST_GAP_NS else None
        )

    def newest(self, now_ns: int) -> Picture | None:
        """With its stamp on the windows' clock, if it was taken recently enough."""
        if not self._pictures:
            return None
        picture = self._pictures[-1]
        if now_ns - picture.stamp_ns - self._least_lag_ns > _FRESH_NS:
            return None
        return picture._replace(stamp_ns=picture.stamp_ns + self._shift_ns())

    def _shift_ns(self) -> int:
        """What takes a picture's stamp to the windows' clock."""
        by_arrival = round(self._least_lag_ns) - (self._windows.stamp_ns(0) if self._windows else 0)
        clocks = {"header": 0, "sensor": self._sensor_shift_ns}
        latencies = {name: by_arrival - shift_ns for name, shift_ns in clocks.items()}
        if self._windows and self._pictures:
            self._first_latencies = self._first_latencies or latencies
        firsts = self._first_latencies or latencies
        # A DAVIS's clock starts at the host's. Only the right one keeps the latency steady.
        self.clock = min(
            (name for name, ns in latencies.items() if _LATENCIES_NS[0] <= ns <= _LATENCIES_NS[1]),
            key=lambda name: abs(latencies[name] - firsts[name]) + abs(latencies[name]) / 50,
            default="arrival",
        )
        return clocks.get(self.clock, by_arrival)
