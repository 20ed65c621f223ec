"""The states, and the reason for a silence."""

from collections import deque
from enum import Enum

from eventclip_ros.spec.settings import LabelSettings
from eventclip_ros.spec.status import RecognizerStatus, WindowerStatus

# How long a node may take to send its first heartbeat. A first start compiles the kernels.
_STARTUP_S = 30.0
# Importing torch holds the GIL, and so the heartbeat, for seconds on a slow machine.
_IMPORT_S = 10.0


class State(str, Enum):
    """The values of the `state` topic."""

    STARTING = "starting"
    RECOGNIZED = "recognized"
    UNKNOWN = "unknown"
    IDLE = "idle"
    STALE = "stale"


class Watchdog:
    """Tells from heartbeats whether results can be expected. Times are on one steady clock."""

    def __init__(self, settings: LabelSettings, now_s: float) -> None:
        self._settings = settings
        self._started_s = now_s
        self._waiting_since_s = now_s
        self._heard_s: dict[str, float] = {}
        self._recognizer = RecognizerStatus()
        self._was_ready = False
        self._windows: deque[tuple[int, float]] = deque()
        self._late_s, self._result_stamp_ns = 0.0, 0
        self._strangers: dict[str, str] = {}
        self.windower = WindowerStatus()

    @property
    def sees_rgb(self) -> bool:
        return self._recognizer.sees_rgb

    def hear_windower(self, status: WindowerStatus, now_s: float) -> None:
        if not self._expecting(now_s):
            self._waiting_since_s, self._late_s = now_s, 0.0
        if self._recognizer.names_actions and status.window_stamp_ns in (0, self._result_stamp_ns):
            self._waiting_since_s, self._late_s = now_s, 0.0  # No clip waits for its result.
        windows = self._windows  # Each stamp, with the time when a heartbeat first told of it.
        if status.epoch != self.windower.epoch:
            windows.clear()
        if status.window_stamp_ns > (windows[-1][0] if windows else 0):
            windows.append((status.window_stamp_ns, now_s))
        while len(windows) > 1 and now_s - windows[1][1] > self._settings.max_result_age_s:
            windows.popleft()
        self.windower, self._heard_s["windower"] = status, now_s
        self._strangers.pop("windower", None)

    def hear_recognizer(self, status: RecognizerStatus, now_s: float) -> None:
        if not self._expecting(now_s):
            self._waiting_since_s = now_s
        self._recognizer, self._heard_s["recognizer"] = status, now_s
        self._was_ready |= status.ready
        self._strangers.pop("recognizer", None)

    def hear_stranger(self, node: str, reason: str) -> None:
        """A node whose heartbeat cannot be read."""
        self._strangers[node] = reason

    def hear_result(self, stamp_ns: int, now_s: float) -> None:
        """Its age counts from when a newer window was made, so the stamps may be on any clock."""
        self._result_stamp_ns = stamp_ns
        newer_s = next((made_s for stamp, made_s in self._windows if stamp > stamp_ns), now_s)
        before_all_s = max(self._windows[0][0] - stamp_ns, 0) / 1e9 if self._windows else 0
        self._waiting_since_s, self._late_s = now_s, now_s - newer_s + before_all_s

    def silence(self, now_s: float) -> tuple[State, str] | None:
        """The state and its reason if there can be no label now, else None."""
        if silence := self._silence_upstream(now_s):
            return silence
        # With more than half, a result would be too old before the next one came.
        if self._late_s > self._settings.max_result_age_s / 2:
            return State.STALE, "results come seconds late: try model:=fast, or a GPU"
        if now_s - self._waiting_since_s > self._settings.max_result_age_s:
            return State.STALE, "windows go out, but the model returns no results"
        return None

    def _expecting(self, now_s: float) -> bool:
        return self._silence_upstream(now_s) is None

    def _silence_upstream(self, now_s: float) -> tuple[State, str] | None:
        timeout_s = self._settings.timeout_s
        if self._strangers:
            return State.STALE, "; ".join(self._strangers.values())
        for node, heard_s in self._heard_s.items():
            importing = node == "recognizer" and not self._was_ready
            if now_s - heard_s > (max(_IMPORT_S, timeout_s) if importing else timeout_s):
                return State.STALE, f"the {node} is silent"
        for node in ("windower", "recognizer"):
            if node not in self._heard_s:
                patient = now_s - self._started_s < _STARTUP_S
                return State.STARTING if patient else State.STALE, f"the {node} has not started"
        if not self._recognizer.ready:
            return (
                State.STALE if self._was_ready else State.STARTING,
                "the recognizer is not active",
            )
        silent_s = self.windower.silent_s
        if silent_s is None or silent_s + now_s - self._heard_s["windower"] > timeout_s:
            return State.STALE, "the camera is silent"
        if self.windower.scene != "moving" and not self.sees_rgb:
            still = self.windower.scene == "still"
            return State.IDLE, "the scene is still" if still else "there is only flicker"
        return None
