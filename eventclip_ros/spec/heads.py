"""What a trained head is made of. `method` tags each kind: see `methods.py`."""

from typing import ClassVar, Literal

from pydantic import Field

from eventclip_ros.spec.base import Spec

Adapter = Literal["blend", "text", "visual", "joint", "mlp", "discriminant"]
"""The heads that train on a frozen encoder's features."""
SafePart = Literal[
    "prompts",
    "multimodal",
    "self-attention",
    "cross-attention",
    "last-attention",
    "zero-shot",
    "events",
    "rgb",
]
ActionPart = Literal["motion", "probe", "catcher", "reasoner"]
ONNX = "onnx"


class HeadSpec(Spec):
    """A direction for each trained label, and what all other heads add to."""

    takes_text_labels: ClassVar[bool] = True

    method: str
    labels: int = Field(ge=1, description="How many of the model's labels, from the first, it has.")
    temperature: float = Field(default=1.0, gt=0)
    familiar: float = Field(default=1.0, description="Cosine with a class at which it is known.")
    threshold: float | None = Field(default=None, description="For a label, if it has its own.")


class AdapterSpec(HeadSpec):
    """An adapter on frozen features."""

    adapter: Adapter
    alpha: float = Field(default=1.0, ge=0, le=1, description="Share of the plain features.")
    tapped: int = Field(default=0, ge=0, description="Width of the tap, which a blend reads.")


class EnsembleSpec(AdapterSpec):
    """An adapter, and a partner that classifies histograms."""

    partner: str = Field(description="A timm model's name, or onnx.")
    partner_weight: float = Field(ge=0, le=1)


class SafeSpec(HeadSpec):
    """The size of SAFE's network, and the parts that an ablation leaves out."""

    width: int
    token_width: int = Field(description="Of the backbone's tokens.")
    without: tuple[SafePart, ...] = ()


class ActionSpec(HeadSpec):
    """How many of the tower's last layers EventBind modifies, and what an ablation leaves out."""

    takes_text_labels: ClassVar[bool] = False

    layers: int = Field(ge=1)
    tapped: int = Field(default=0, ge=0, description="Of the tap, if the head itself reads it.")
    without: tuple[ActionPart, ...] = ()
