"""How events become what a model sees. The model owns it, and the windower follows."""

import hashlib
import math
from typing import Literal

from pydantic import Field

from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.sensor import Sensor

MAX_WINDOW_EVENTS = 4_000_000

Style = Literal["relief", "grey", "grey-on-black", "red-blue"]

# The power law through the paper's two choices: 20,000 at 240×180 and 70,000 at 640×480.
_REFERENCE_PIXELS = 240 * 180
_GROWTH = math.log(70_000 / 20_000) / math.log(640 * 480 / _REFERENCE_PIXELS)


class Framing(Spec):
    """A style of frame, its size, and how many events go into one."""

    style: Style = "relief"
    size: int = Field(default=224, ge=16, le=1024, description="Side of the frame in pixels.")
    events: int = Field(
        default=20_000, ge=1, le=MAX_WINDOW_EVENTS, description="Events in a window at 240×180."
    )
    follows_sensor: bool = Field(default=True, description="Whether larger sensors take more.")
    max_windows: int = Field(default=4, ge=1, le=100, description="Most windows in one answer.")
    least_sensor: Sensor = Field(
        default=Sensor(1, 1), description="The paper's styles pad a smaller sensor to this size."
    )

    def events_per_window(self, sensor: Sensor) -> int:
        if not self.follows_sensor:
            return self.events
        scale = (sensor.width * sensor.height / _REFERENCE_PIXELS) ** _GROWTH
        return min(max(round(self.events * scale), 1), MAX_WINDOW_EVENTS)

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]
