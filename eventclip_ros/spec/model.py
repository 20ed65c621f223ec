"""What a model is made of, and the presets."""

from typing import Literal

from pydantic import Field

from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.labels import EVERYDAY_LABELS, as_words
from eventclip_ros.spec.sensor import Sensor

Adapter = Literal["blend", "text", "visual", "joint", "mlp", "discriminant"]
"""The heads that train on a frozen encoder's features."""
Method = Literal[Adapter, "finetune", "self-train", "cnn", "ensemble", "safe", "eventbind", "poker"]

ONNX = "onnx"
_PROMPTS = ("a low resolution black and white image of a {}", "an edge map of a {}")


class Calibration(Spec):
    """How cosines become confidences (`decision/calibration.py`).

    The defaults serve any backbone: a label must beat the background vocabulary.
    """

    temperature: float = Field(default=1.0, gt=0)
    background_weight: float = 1.0
    slope: float = Field(default=1.0, ge=0)
    offset: float = 0.0
    threshold: float = Field(default=0.5, gt=0, lt=1, description="For a label, among 50 or more.")
    familiar: float = Field(default=0.95, description="Cosine that different things seldom reach.")


class Tap(Spec):
    """Patch tokens that follow a frame's features, averaged over the cells of a grid."""

    layers: int = Field(ge=1, description="After so many layers, or the last if there are fewer.")
    grid: int = Field(ge=1, description="Cells a side, or the patches themselves if fewer.")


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


class SafeSpec(Spec):
    """The size of SAFE's network, and the parts that an ablation leaves out."""

    width: int
    token_width: int = Field(description="Of the backbone's tokens.")
    without: tuple[SafePart, ...] = ()


ActionPart = Literal["motion", "probe", "catcher", "reasoner"]


class ActionSpec(Spec):
    """How many of the tower's last layers EventBind modifies, and what an ablation leaves out."""

    layers: int = Field(ge=1)
    without: tuple[ActionPart, ...] = ()


class HeadSpec(Spec):
    """A trained head."""

    method: Method
    labels: int = Field(ge=1, description="How many of the model's labels, from the first, it has.")
    alpha: float = Field(default=1.0, ge=0, le=1, description="Share of the plain features.")
    temperature: float = Field(default=1.0, gt=0)
    familiar: float = 1.0
    adapter: Adapter | None = Field(default=None, description="Where the method is none itself.")
    tapped: int = Field(default=0, ge=0, description="Features of the tap that a blend reads.")
    partner: str = Field(default="", description="In an ensemble: a timm model's name, or onnx.")
    partner_weight: float = Field(default=0.0, ge=0, le=1)
    safe: SafeSpec | None = None
    action: ActionSpec | None = None

    @property
    def kind(self) -> str:
        return self.adapter or self.method


class ModelSpec(Spec):
    """A backbone, the frames it is shown, and the text it compares them with."""

    backbone: str = Field(description="open_clip's NAME/PRETRAINED, or a folder in its layout.")
    framing: Framing = Framing()
    labels: tuple[str, ...] = Field(default=EVERYDAY_LABELS, min_length=1)
    prompts: tuple[str, ...] = Field(default=_PROMPTS, min_length=1)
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
    head: HeadSpec | None = None

    def untrained(self) -> "ModelSpec":
        """Without the head, and what was there for its sake."""
        return self.changed(
            head=None,
            tap=None,
            certain=1.0,
            framing=self.framing.changed(histogram=False, clip=None),
        )

    def for_rgb(self) -> "ModelSpec":
        """The text side for photographs."""
        calibration = RGB_CALIBRATIONS.get(self.backbone, Calibration())
        return self.changed(prompts=self.rgb_prompts, calibration=calibration, pooling="logits")

    @property
    def trained_labels(self) -> tuple[str, ...]:
        return self.labels[: self.head.labels] if self.head else ()

    @property
    def threshold(self) -> float:
        """The confidence that gives a label. Fewer labels give an unknown thing fewer chances."""
        full = self.calibration.threshold
        odds = full / (1 - full) * (min(max(len(self.labels), 5), 50) / 50) ** 0.4
        return max(odds / (1 + odds), min(full, 0.5))

    def wordings(self, label: str) -> list[str]:
        """The phrases that stand for a label in the prompts."""
        words = as_words(label)
        described = (f"{words}, {text}" for text in self.descriptions.get(words, ()))
        return [words, *self.synonyms.get(words, ()), *described]


_PAPER = ModelSpec(
    backbone="ViT-L-14-quickgelu/openai",
    framing=Framing(style="grey", events=20_000, max_windows=10, denoise=False),
    prompts=("a point cloud image of a {}",),
    pooling="probabilities",
    calibration=Calibration(
        temperature=0.775,
        background_weight=0.5,
        slope=0.591,
        offset=9.579,
        threshold=0.82,
        familiar=0.954,
    ),
)

# The calibrations come from benchmarks/calibrate.py.
RGB_CALIBRATIONS = {
    "ViT-B-16-SigLIP2/webli": Calibration(
        temperature=0.574, background_weight=0.5, slope=0.961, offset=5.331
    ),
    "ViT-B-32-quickgelu/openai": Calibration(
        temperature=0.556, background_weight=0.5, slope=0.95, offset=12.943
    ),
}
PRESETS = {
    "default": ModelSpec(
        backbone="ViT-B-16-SigLIP2/webli",
        prompts=(*_PROMPTS, "a depth map of a {}"),
        bias_weight=0.6,
        certain=0.97,
        calibration=Calibration(
            temperature=0.849,
            background_weight=0.5,
            slope=0.754,
            offset=4.999,
            threshold=0.88,
            familiar=0.926,
        ),
    ),
    "fast": ModelSpec(
        backbone="ViT-B-32-quickgelu/openai",
        framing=Framing(fill=1),
        certain=0.97,
        calibration=Calibration(
            temperature=0.904,
            background_weight=0.5,
            slope=0.717,
            offset=11.848,
            threshold=0.84,
            familiar=0.936,
        ),
    ),
    "paper": _PAPER,
    "paper-ncars": _PAPER.changed(
        framing=_PAPER.framing.changed(
            style="grey-on-black",
            events=30_000,
            follows_sensor=False,
            max_windows=2,
            least_sensor=Sensor(120, 100),
        ),
        labels=("background", "car"),
        # Its own label "background" rejects, so this lets nearly all of N-Cars through.
        calibration=Calibration(background_weight=0.5, slope=0.6, offset=3.0, threshold=0.7),
    ),
}
