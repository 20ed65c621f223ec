"""Every node parameter, declared once: its default, range and description."""

from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.errors import SettingError
from eventclip_ros.spec.framing import MAX_WINDOW_EVENTS, Style
from eventclip_ros.spec.labels import parse_labels
from eventclip_ros.spec.model import PRESETS, ModelSpec
from eventclip_ros.spec.sensor import MAX_SIDE, Box

Precision = Literal["auto", "fp32", "bf16", "fp16"]

NAMESPACE = "eventclip"
ROS_NAME = r"^(~/|/)?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$"
LIVE = ("labels", "model")
"""The parameters that can be set while their node runs."""


class WindowerSettings(Spec):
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
        default=0.5, ge=0.001, le=10.0, description="Age at which an event leaves the window."
    )
    min_events: int = Field(
        default=500,
        ge=1,
        le=MAX_WINDOW_EVENTS,
        description="With fewer events there is no window, and the scene is idle.",
    )
    roi: tuple[int, int, int, int] = Field(
        default=(0, 0, 0, 0),
        description="Region of interest: x, y, width, height. All 0 is the whole sensor.",
    )
    max_backlog_s: float = Field(
        default=0.25, ge=0.01, le=60.0, description="Packets that waited longer are dropped."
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


class RecognizerSettings(Spec):
    """Parameters of the `recognizer` node."""

    labels: tuple[str, ...] = Field(
        default=(),
        description="What to tell apart: comma-separated, or a list. Empty takes the model's own.",
    )
    model: str = Field(
        default="default",
        min_length=1,
        description="A preset: default, fast, paper or paper-ncars.",
    )
    backbone: str = Field(
        default="",
        description="Replaces the preset's: open_clip's NAME/PRETRAINED, or an open_clip folder.",
    )
    style: Style | Literal[""] = Field(default="", description="Replaces the preset's frames.")
    max_windows: int = Field(
        default=0, ge=0, le=100, description="Most windows in one answer. 0 takes the model's."
    )
    prompts: tuple[str, ...] = Field(
        default=(), description="Replace the preset's templates. Each holds {} for the label."
    )
    device: str = Field(
        default="auto",
        pattern=r"^(auto|cpu|cuda(:\d+)?)$",
        description="auto, cpu, cuda or cuda:N.",
    )
    precision: Precision = Field(
        default="auto", description="auto is fp16 on CUDA, bf16 on a CPU that has it, else fp32."
    )
    threads: int = Field(
        default=0, ge=0, le=256, description="CPU threads of the model. 0 leaves it to torch."
    )
    history_s: float = Field(
        default=0.25, ge=0.0, le=10.0, description="Scores average the windows of this time."
    )
    changes_file: str = Field(
        default="",
        description="Keeps labels and model, once set, across a respawn. The launch file sets it.",
    )

    @field_validator("labels", mode="before")
    @classmethod
    def _split_labels(cls, labels: Any) -> tuple[str, ...]:
        if isinstance(labels, str | list | tuple) and all(isinstance(x, str) for x in labels):
            return parse_labels(labels)
        raise ValueError("give text, as in cat,mug,person, or a list of texts")

    @field_validator("prompts", mode="before")
    @classmethod
    def _list_prompts(cls, prompts: Any) -> Any:
        if isinstance(prompts, str):
            return (prompts,) if prompts else ()
        return prompts

    @field_validator("prompts")
    @classmethod
    def _check_prompts(cls, prompts: tuple[str, ...]) -> tuple[str, ...]:
        if any("{}" not in prompt for prompt in prompts):
            raise ValueError("each prompt needs {} where the label goes")
        return prompts

    def model_spec(self) -> ModelSpec:
        """The model that these settings name, with their replacements made."""
        if self.model not in PRESETS:
            raise SettingError(f"model: {self.model!r} is none of the presets {', '.join(PRESETS)}")
        spec = PRESETS[self.model]
        return spec.changed(
            backbone=self.backbone or spec.backbone,
            framing=spec.framing.changed(
                style=self.style or spec.framing.style,
                max_windows=self.max_windows or spec.framing.max_windows,
            ),
            labels=self.labels or spec.labels,
            prompts=self.prompts or spec.prompts,
        )


class LabelSettings(Spec):
    """Parameters of the `label_publisher` node."""

    smoothing_s: float = Field(
        default=0.15, ge=0.0, le=60.0, description="Time constant of the confidences. 0 is none."
    )
    enter_confidence: float = Field(
        default=0.5, ge=0.0, le=1.0, description="Confidence that a new label must reach."
    )
    exit_confidence: float = Field(
        default=0.35, ge=0.0, le=1.0, description="Confidence below which the label is given up."
    )
    confirmations: int = Field(
        default=2, ge=1, le=100, description="Results in a row that a new label must lead."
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
        description="Wait for the next result after which the state is stale.",
    )

    @model_validator(mode="after")
    def _check_hysteresis(self) -> "LabelSettings":
        if self.exit_confidence > self.enter_confidence:
            raise ValueError(
                f"exit_confidence ({self.exit_confidence}) must not be above "
                f"enter_confidence ({self.enter_confidence})"
            )
        return self


NODE_SETTINGS: dict[str, type[Spec]] = {
    "windower": WindowerSettings,
    "recognizer": RecognizerSettings,
    "label_publisher": LabelSettings,
}


def to_ros(value: Any) -> Any:
    """A setting as a parameter's value. ROS has no tuples, and no type for an empty list."""
    return (list(value) or "") if isinstance(value, tuple) else value
