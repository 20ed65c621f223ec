"""What a model is made of, and the presets."""

from typing import Any, Literal

from pydantic import Field, SerializeAsAny, field_validator

from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.heads import HeadSpec
from eventclip_ros.spec.labels import CATCH_ALLS, EVERYDAY_LABELS, as_words
from eventclip_ros.spec.methods import METHODS

PROMPTS = ("a low resolution black and white image of a {}", "an edge map of a {}")


class Calibration(Spec):
    """How cosines become confidences (`decision/calibration.py`).

    The defaults serve any backbone: a label must beat the background vocabulary.
    """

    temperature: float = Field(default=1.0, gt=0)
    background_weight: float = 1.0
    slope: float = Field(default=1.0, ge=0)
    offset: float = 0.0
    threshold: float = Field(default=0.5, gt=0, lt=1, description="For a label.")
    fixed_background: bool = Field(default=False, description="See `models/heads/zero_shot.py`.")
    vagueness_weight: float = 0.0
    lead_offset: float | None = Field(
        default=None, description="With it, a lead over the whole background is evidence enough."
    )
    doubt: float = Field(default=0.0, description="What a single look loses. More looks lose less.")
    sharpness: float = Field(default=1.0, ge=1, description="Above 1, only close rivals count.")
    exhaustive_threshold: float = Field(default=0.5, gt=0, lt=1, description="With a catch-all.")
    familiar: float = Field(default=0.95, description="Cosine that different things seldom reach.")


class Tap(Spec):
    """Patch tokens that follow a frame's features, averaged over the cells of a grid."""

    layers: int = Field(ge=1, description="After so many layers, or the last if there are fewer.")
    grid: int = Field(ge=1, description="Cells a side, or the patches themselves if fewer.")


class ModelSpec(Spec):
    """A backbone, the frames it is shown, and the text it compares them with."""

    backbone: str = Field(description="open_clip's NAME/PRETRAINED, or a folder in its layout.")
    framing: Framing = Framing()
    labels: tuple[str, ...] = Field(default=EVERYDAY_LABELS, min_length=1)
    prompts: tuple[str, ...] = Field(default=PROMPTS, min_length=1)
    synonyms: dict[str, tuple[str, ...]] = Field(default={}, description="By label, as words.")
    descriptions: dict[str, tuple[str, ...]] = Field(default={}, description="By label, as words.")
    pooling: Literal["logits", "probabilities"] = Field(
        default="logits", description="What is averaged over windows."
    )
    bias_weight: float = Field(default=0.3, description="Share of its bias that a label loses.")
    calibration: Calibration = Calibration()
    rgb_prompts: tuple[str, ...] = Field(default=("a photo of a {}",), min_length=1)
    certain: float = Field(default=1.0, description="Confidence that ends a recording's windows.")
    fuses: bool = Field(default=False, description="Whether a recording's RGB is used unasked.")
    tap: Tap | None = None
    by_look_only: tuple[str, ...] = Field(default=(), description="Taught names that mean nothing.")
    trained_on: tuple[str, ...] = Field(default=(), description="The recordings' fingerprints.")
    examples: str = Field(default="", description="The folder that `teach` took them from.")
    head: SerializeAsAny[HeadSpec] | None = None

    @field_validator("head", mode="before")
    @classmethod
    def _by_its_tag(cls, head: Any) -> Any:
        if not isinstance(head, dict):
            return head
        if head.get("method") not in METHODS:
            raise ValueError(f"its method is none of {', '.join(METHODS)}")
        return METHODS[head["method"]].spec.parse(head)

    def untrained(self) -> "ModelSpec":
        """Without the head, and what was there for its sake."""
        return self.changed(
            head=None,
            by_look_only=(),
            trained_on=(),
            examples="",
            tap=None,
            certain=1.0,
            framing=self.framing.changed(histogram=False, clip=None),
        )

    @property
    def trained_labels(self) -> tuple[str, ...]:
        return self.labels[: self.head.labels] if self.head else ()

    @property
    def threshold(self) -> float:
        """The confidence that gives a label."""
        if self.head and self.head.threshold:
            return self.head.threshold
        full = self.calibration.threshold
        if self.calibration.fixed_background:
            return full if self.catch_all is None else self.calibration.exhaustive_threshold
        # Such a calibration is for 50 labels. Fewer give an unknown thing fewer chances.
        odds = full / (1 - full) * (min(max(len(self.labels), 5), 50) / 50) ** 0.4
        return max(odds / (1 + odds), min(full, 0.5))

    @property
    def catch_all(self) -> int | None:
        """The label that stands for all else, if there is one and the calibration allows it."""
        found = (k for k, label in enumerate(self.labels) if label.lower() in CATCH_ALLS)
        return next(found, None) if self.calibration.fixed_background else None

    def wordings(self, label: str) -> list[str]:
        """The phrases that stand for a label in the prompts."""
        words = as_words(label)
        described = (f"{words}, {text}" for text in self.descriptions.get(words, ()))
        return [words, *self.synonyms.get(words, ()), *described]
