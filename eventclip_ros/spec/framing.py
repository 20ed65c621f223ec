"""How events become what a model sees. The model owns it, and the windower follows."""

import hashlib
import math
from typing import Literal, get_args

from pydantic import Field

from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.sensor import Sensor

MAX_WINDOW_EVENTS = 4_000_000
BINS = 8
"""Time bins in the window of a reconstruction."""

MOST_SPAN_S = 10.0
PRESENT_S = 0.5
"""A scene is still once nothing has moved for so long, and its label then ends."""
Look = Literal["both", "stacked", "reconstructed"]
Cut = Literal["clock", "view", "actor"]
"""The last span; the whole view while it moves; or one burst of motion, around its actor."""
Style = Literal["reconstruction", "relief", "grey", "grey-on-black", "red-blue"]

# A picture of counts smears as its window grows, whereas a reconstruction gains from the motion.
EVENTS_BY_STYLE = dict.fromkeys(get_args(Style), 20_000) | {"reconstruction": 80_000}

# The power law through the paper's two choices: 20,000 at 240×180 and 70,000 at 640×480.
_REFERENCE_PIXELS = 240 * 180
_GROWTH = math.log(70_000 / 20_000) / math.log(640 * 480 / _REFERENCE_PIXELS)


_SCENE_EVENTS = 500_000


class Clip(Spec):
    """What an action model takes in place of a window."""

    span_s: float = Field(ge=0.05, le=MOST_SPAN_S)
    frames: int = Field(default=4, ge=1, le=16, description="Slices that the tower sees.")
    look: Look = Field(default="both", description="How a slice is shown.")
    cut: Cut = Field(default="clock", description="Where it begins and ends, and what it shows.")

    @property
    def slice_us(self) -> int:
        return round(1e6 * self.span_s / self.frames)


class Framing(Spec):
    """A style of frame, its size, and how many events go into one."""

    style: Style = "reconstruction"
    size: int = Field(default=224, ge=16, le=1024, description="Side of the frame in pixels.")
    events: int = Field(
        default=EVENTS_BY_STYLE["reconstruction"],
        ge=1,
        le=MAX_WINDOW_EVENTS,
        description="Events in a window at 240×180.",
    )
    follows_sensor: bool = Field(default=True, description="Whether larger sensors take more.")
    max_windows: int = Field(default=4, ge=1, le=100, description="Most windows in one answer.")
    # A reconstruction lacks fine detail. Shown smaller, it looks more like a photograph.
    fill: float = Field(default=0.45, gt=0, le=1, description="Share of the frame that it covers.")
    denoise: bool = Field(default=True, description="Whether the noise filter comes first.")
    least_sensor: Sensor = Field(
        default=Sensor(1, 1), description="The paper's styles pad a smaller sensor to this size."
    )
    clip: Clip | None = None
    histogram: bool = Field(default=False, description="Whether ON and OFF counts come last.")
    max_age_s: float | None = Field(
        default=None, gt=0, description="The longest window. None is any, but live 0.5 s."
    )
    noise_window_s: float = Field(default=0.03, ge=0, description="Of the noise filter.")
    revision: Literal[1, 2, 3] = Field(
        default=3, description="Of the reconstruction's frames. A model keeps the one it has."
    )

    scenes: bool = Field(default=False, description="Whether windows are for the detector.")

    @property
    def finds_actions(self) -> bool:
        return bool(self.clip and self.clip.cut != "clock")

    def for_scenes(self) -> "Framing":
        return self.changed(scenes=True, events=_SCENE_EVENTS, follows_sensor=False)

    def events_per_window(self, sensor: Sensor) -> int:
        if not self.follows_sensor:
            return self.events
        scale = (sensor.width * sensor.height / _REFERENCE_PIXELS) ** _GROWTH
        return min(max(round(self.events * scale), 1), MAX_WINDOW_EVENTS)

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]
