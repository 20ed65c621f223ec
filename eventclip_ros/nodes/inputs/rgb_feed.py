"""The recognizer's RGB branch. It is imported only if `rgb_topic` is set."""

import time
from collections.abc import Callable

from eventclip_ros.frames.rgb.photo import crop_photo
from eventclip_ros.nodes.common.base import PipelineNode
from eventclip_ros.nodes.inputs.rgb_camera import RgbCamera
from eventclip_ros.pipeline.pairing import Pairer
from eventclip_ros.pipeline.window import Window
from eventclip_ros.recordings.recording import Picture
from eventclip_ros.spec.status import WindowerStatus
from eventclip_ros.support.errors import PacketError

_TEND_S = 0.25
_STILL_EVERY_S = 0.09


class RgbFeed:
    """Finds each window its picture, and hands over pictures alone while the scene is still."""

    def __init__(self, node: PipelineNode, topic: str, on_still: Callable[[Picture], None]) -> None:
        self._pairer, self._on_still = Pairer(), on_still
        self._camera = RgbCamera(node, topic, self._hear_picture)
        self._still, self._offered_s = False, 0.0
        self._silence: str | None = None
        self._unreadable = ""
        self._totals = {"fused_windows": 0, "unpaired_windows": 0}
        self._reported = dict(self._totals)
        self._gap_ms = 0.0
        self.windower: WindowerStatus | None = None
        self._events_since_s = time.monotonic()
        node.listen("windower/status", "windower", WindowerStatus, self._hear_windower)
        node.every(_TEND_S, self._tend)

    @property
    def sees(self) -> bool:
        return not self._unreadable and self._pairer.newest(time.time_ns()) is not None

    @property
    def is_due(self) -> bool:
        """Whether events have come for so long that pictures should have, too."""
        return time.monotonic() - self._events_since_s > 1.5

    def picture_for(self, window: Window) -> Picture | None:
        self._still = False
        self._pairer.hear_window(window, time.time_ns())
        picture = self._pairer.picture_for(window)
        self._totals["fused_windows" if picture else "unpaired_windows"] += 1
        if picture:
            self._gap_ms = (picture.stamp_ns - window.stamp_ns) / 1e6
        return picture

    def decoded(self, picture: Picture) -> Picture | None:
        """None if it cannot be read. This may be called on any thread."""
        if (windower := self.windower) is None:  # It may have a region of interest.
            return None
        try:
            pixels = crop_photo(picture.pixels(), windower.region, windower.sensor)
            self._unreadable = ""
        except PacketError as error:
            self._unreadable = str(error)
            return None
        return picture._replace(pixels=lambda: pixels)

    def health(self, *, blinded: bool) -> tuple[str, dict[str, object]]:
        """What is wrong since the last call, if anything, and the values to report."""
        fused, unpaired = (self._totals[name] - self._reported[name] for name in self._totals)
        self._reported = dict(self._totals)
        late = unpaired > fused or not self.sees
        cause = self._silence or self._unreadable
        if not cause and late:
            cause = "the pictures are late, or too few"
        elif not cause and blinded:
            cause = "the pictures are too dark, blank or smeared"
        values = {"rgb_pictures": self._camera.pictures, "rgb_clock": self._pairer.clock}
        trouble = cause and f"no RGB, so labels come from events alone: {cause}"
        return trouble, {**values, "rgb_gap_ms": self._gap_ms, **self._totals}

    def _tend(self) -> None:
        self._silence = self._camera.tend()

    def _hear_windower(self, status: WindowerStatus) -> None:
        self.windower, self._still = status, status.scene != "moving"
        if status.silent_s is None or status.silent_s > 0.3:
            self._events_since_s = time.monotonic()

    def _hear_picture(self, picture: Picture) -> None:
        self._pairer.hear_picture(picture)
        due = self._still and time.monotonic() - self._offered_s >= _STILL_EVERY_S
        if due and (newest := self._pairer.newest(picture.arrived_ns)):
            self._offered_s = time.monotonic()
            self._on_still(newest)
