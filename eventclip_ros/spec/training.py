"""The options of `eventclip train`."""

from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field, model_validator

from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.framing import MOST_SPAN_S, Look
from eventclip_ros.spec.model import ActionPart, Adapter, Method, SafePart

ACTION_METHODS = ("eventbind", "poker")

# An option that its method would not read is refused.
_READ_BY = {
    "layers": ("finetune", "safe", *ACTION_METHODS),
    "lora": ("finetune",),
    "adapter": ("self-train", "cnn", "ensemble"),
    "threshold": ("self-train",),
    "top_k": ("self-train",),
    "rounds": ("self-train",),
    "unlabelled": ("self-train",),
    "cnn": ("cnn", "ensemble"),
    "partner": ("ensemble",),
    "size": ("safe",),
    "span_s": ACTION_METHODS,
    "look": ACTION_METHODS,
    "fusion": ("poker",),
    "motions": ("poker",),
    "frames": ("safe", *ACTION_METHODS),
    "without": ("safe", *ACTION_METHODS),
    "label_prompt": ("safe", *ACTION_METHODS),
}


class TrainSettings(Spec):
    """`docs/training.md` says what each does."""

    method: Method | Literal["auto"] = "auto"
    shots: int | None = Field(default=None, ge=0)
    seed: int = Field(default=0, ge=0, lt=2**63)
    views: int = Field(default=2, ge=1, le=100)
    epochs: int | None = Field(default=None, ge=1)
    save_every_s: float = Field(default=60.0, ge=0)
    layers: int | None = Field(default=None, ge=1)
    lora: int = Field(default=0, ge=0, le=256)
    adapter: Adapter = "blend"
    threshold: float | None = Field(default=None, gt=0, lt=1)
    top_k: int = Field(default=300, ge=1)
    rounds: int = Field(default=1, ge=1, le=20)
    unlabelled: Path | None = None
    cnn: str = "resnet18.a1_in1k"
    partner: Path | None = None
    with_rgb: bool | None = None
    size: Literal["small", "paper"] = "small"
    frames: int | None = Field(default=None, ge=1, le=16)
    without: tuple[SafePart | ActionPart, ...] = ()
    span_s: float | None = Field(default=None, ge=0.05, le=MOST_SPAN_S)
    look: Look = "both"
    fusion: Literal["router", "add", "concatenate"] = "router"
    motions: Path | None = None
    label_prompt: str = Field(default="", pattern=r"^$|\{\}")

    @model_validator(mode="before")
    @classmethod
    def _fuse_if_asked(cls, values: dict[str, Any]) -> dict[str, Any]:
        fuses = values.get("with_rgb") and values.get("method", "auto") == "auto"
        return {**values, "method": "safe"} if fuses else values

    @model_validator(mode="after")
    def _check_method(self) -> "TrainSettings":
        for name, methods in _READ_BY.items():
            given = getattr(self, name) != type(self).model_fields[name].default
            if given and self.method not in methods:
                raise ValueError(
                    f"--{name.replace('_', '-')} is for --method {' or '.join(methods)}"
                )
        if self.method == "safe" and (
            self.with_rgb is False or {"events", "rgb"} <= {*self.without}
        ):
            raise ValueError("safe learns from RGB: without any, take another method")
        parts = get_args(SafePart if self.method == "safe" else ActionPart)
        if not {*self.without} <= {*parts}:
            raise ValueError(f"without: {self.method} has the parts {', '.join(parts)}")
        if self.with_rgb and self.method in ACTION_METHODS:
            raise ValueError("an action model uses events alone: with RGB, take --method safe")
        if self.shots == 0 and self.method != "self-train":
            raise ValueError("shots: only --method self-train learns from none")
        return self
