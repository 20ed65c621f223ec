"""Every node parameter, declared once: its default, range and description."""

from typing import Any, Literal

from pydantic import Field, field_validator

from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.choice import ModelChoice
from eventclip_ros.spec.framing import MAX_WINDOW_EVENTS, Framing
from eventclip_ros.spec.sensor import MAX_SIDE, Box, Sensor

Precision = Literal["auto", "fp32", "bf16", "fp16", "int8"]

NAMESPACE = "eventclip"
ROS_NAME = r"^(~/|/)?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$"
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides")
LIVE = ("labels", "model", "synonyms", "roi", "enter_confidence", "exit_ratio", "hold_s")
"""The parameters that can be set while their node runs."""


class NodeSettings(Spec):
    changes_file: str = Field(
        default="",
        description="Keeps what was set while running across a respawn. The launch file sets it.",
    )


class WindowerSettings(NodeSettings):
    """Parameters of the `windower` node."""

    events_topic: str = Field(
        default="/event_camera/events", pattern=ROS_NAME, description="The camera's packets."
    )
    rate_hz: float = Field(
        default=10.0, ge=0.1, le=200.0, description="Windows per second of sensor time."
    )
    events_per_window: int = Field(
        default=0,
        ge=0,
        le=MAX_WINDOW_EVENTS,
        description="Events in a window. 0 takes the model's number for the sensor's size.",
    )
    duration_s: float = Field(
        default=0.0,
        ge=0.0,
        le=10.0,
        description="Above 0, a window holds all events of this time instead of a number of them.",
    )
    max_age_s: float = Field(
        default=0.0,
        ge=0.0,
        le=10.0,
        description="Age at which an event leaves the window. 0 takes the model's.",
    )
    min_events: int = Field(
        default=200,
        ge=1,
        le=MAX_WINDOW_EVENTS,
        description="With fewer events above the noise there is no window, and the scene is idle.",
    )
    noise_window_s: float = Field(
        default=-1.0,
        ge=-1.0,
        le=1.0,
        description="An event with no other nearby within this time is noise. 0 keeps such events, "
        "and -1 takes the model's.",
    )
    roi: tuple[int, int, int, int] = Field(
        default=(0, 0, 0, 0),
        description="Region of interest: x, y, width, height. All 0 is the whole sensor.",
    )
    max_backlog_s: float = Field(
        default=0.25, ge=0.01, le=60.0, description="Packets that waited longer are dropped."
    )

    max_silence_s: float = Field(
        default=0.0,
        ge=0.0,
        le=3600.0,
        description="How long a driver that is silent in a still scene may give no sign of life.",
    )

    @field_validator("roi")
    @classmethod
    def _check_roi(cls, roi: tuple[int, int, int, int]) -> tuple[int, int, int, int]:
        if any(roi) and (min(roi) < 0 or max(roi) > MAX_SIDE or 0 in roi[2:]):
            raise ValueError(f"give x and y from 0, and width and height from 1, up to {MAX_SIDE}")
        return roi

    @property
    def region(self) -> Box | None:
        return Box(*self.roi) if any(self.roi) else None

    def support_us(self, framing: Framing) -> int:
        return round(
            1e6 * (framing.noise_window_s if self.noise_window_s < 0 else self.noise_window_s)
        )

    def window_events(self, framing: Framing, sensor: Sensor) -> int:
        return self.events_per_window or framing.events_per_window(sensor)

    def least_events(self, framing: Framing, sensor: Sensor) -> int:
        """`min_events`, unless windows are so small that they could never have as many."""
        return max(min(self.min_events, self.window_events(framing, sensor) // 10), 1)


class RecognizerSettings(NodeSettings, ModelChoice):
    """Parameters of the `recognizer` node."""

    device: str = Field(
        default="auto",
        pattern=r"^(auto|cpu|cuda(:\d+)?)$",
        description="auto, cpu, cuda or cuda:N.",
    )
    precision: Precision = Field(
        default="auto",
        description="auto is fp16 on CUDA. On a CPU it is int8, bf16 or fp32, as the CPU allows.",
    )
    threads: int = Field(
        default=0,
        ge=0,
        le=256,
        description="CPU threads of the model. 0 is the fewest that keep up, live and in replay.",
    )
    rgb_topic: str = Field(
        default="",
        pattern=f"^$|{ROS_NAME}",
        description="A conventional camera's Image or CompressedImage. Empty uses events alone.",
    )
    detect: bool = Field(default=False, description="Find and track each object, with its box.")
    history_s: float = Field(
        default=-1.0,
        ge=-1.0,
        le=10.0,
        description="Scores average the windows of this time. -1 adds up a scene's evidence.",
    )
    economise: bool = Field(
        default=True, description="Run the model only on new evidence, and seldom once it is sure."
    )
    cpu_budget: float = Field(
        default=0.0,
        ge=0.0,
        le=256.0,
        description="The most cores that the model may use on average, such as 0.25. 0 is any.",
    )
    autostart: bool = Field(
        default=True, description="Configure and activate without a lifecycle manager."
    )


class LabelSettings(NodeSettings):
    """Parameters of the `label_publisher` node."""

    smoothing_s: float = Field(
        default=0.15, ge=0.0, le=60.0, description="Time constant of the confidences. 0 is none."
    )
    enter_confidence: float = Field(
        default=0.0,
        ge=0.0,
        le=1.0,
        description="Confidence that a new label must reach. 0 takes the model's threshold.",
    )
    exit_ratio: float = Field(
        default=0.7, ge=0.0, le=1.0, description="Share of that below which a label is given up."
    )
    confirmations: int = Field(
        default=2, ge=1, le=100, description="Results in a row that a new label must lead."
    )
    hold_s: float = Field(
        default=0.0,
        ge=0.0,
        le=86400.0,
        description="How long a label outlasts the motion, while the scene stays still.",
    )
    timeout_s: float = Field(
        default=0.7,
        ge=0.2,
        le=60.0,
        description="Silence of the camera or of a node after which the state is stale.",
    )
    max_result_age_s: float = Field(
        default=5.0,
        ge=0.1,
        le=600.0,
        description="The state is stale after so long with no result, or if one is half as old.",
    )

    def thresholds(self, models_own: float) -> tuple[float, float]:
        """The confidences at which a label is gained and lost."""
        enter = self.enter_confidence or models_own
        return enter, enter * self.exit_ratio


NODE_SETTINGS: dict[str, type[Spec]] = {
    "windower": WindowerSettings,
    "recognizer": RecognizerSettings,
    "label_publisher": LabelSettings,
}


def to_ros(value: Any) -> Any:
    """A setting as a parameter's value. ROS has no tuples, and no type for an empty list."""
    return (list(value) or "") if isinstance(value, tuple) else value
