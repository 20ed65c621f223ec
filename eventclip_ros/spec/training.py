"""The options of `eventclip train`."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.framing import MOST_SPAN_S, Look
from eventclip_ros.spec.heads import ActionPart, Adapter, SafePart
from eventclip_ros.spec.methods import METHODS, Method


class TrainSettings(Spec):
    """`docs/training.md` says what each does."""

    method: str = "blend"
    shots: int | None = Field(default=None, ge=0)
    seed: int = Field(default=0, ge=0, lt=2**63)
    views: int | None = Field(default=None, ge=1, le=100)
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
    cut: Literal["view", "actor"] | None = None
    fusion: Literal["router", "add", "concatenate"] = "router"
    motions: Path | None = None
    label_prompt: str = Field(default="", pattern=r"^$|\{\}")

    @property
    def traits(self) -> Method:
        return METHODS[self.method]

    @model_validator(mode="before")
    @classmethod
    def _choose_for_auto(cls, values: dict[str, Any]) -> dict[str, Any]:
        if (method := values.get("method", "auto")) == "auto":
            return {**values, "method": "safe" if values.get("with_rgb") else "blend"}
        if method not in METHODS:
            raise ValueError(f"method: {method!r} is none of auto, {', '.join(METHODS)}")
        return values

    @model_validator(mode="after")
    def _check_options(self) -> "TrainSettings":
        """An option that its method would not read is refused."""
        traits = self.traits
        for name, field in type(self).model_fields.items():
            readers = [method for method, own in METHODS.items() if name in own.options]
            if readers and self.method not in readers and getattr(self, name) != field.default:
                raise ValueError(
                    f"--{name.replace('_', '-')} is for --method {' or '.join(readers)}"
                )
        if traits.uses_rgb and (self.with_rgb is False or {"events", "rgb"} <= {*self.without}):
            raise ValueError(f"{self.method} learns from RGB: without any, take another method")
        if not {*self.without} <= {*traits.parts}:
            raise ValueError(f"without: {self.method} has the parts {', '.join(traits.parts)}")
        if self.with_rgb and traits.uses_rgb is False:
            raise ValueError(f"{self.method} uses events alone: with RGB, take --method safe")
        if self.shots == 0 and "unlabelled" not in traits.options:
            raise ValueError("shots: only --method self-train learns from none")
        return self
