"""What a model is made of, and the presets."""

from typing import Literal

from pydantic import Field

from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.labels import EVERYDAY_LABELS
from eventclip_ros.spec.sensor import Sensor

Pooling = Literal["logits", "probabilities"]


class ModelSpec(Spec):
    """A backbone, the frames it is shown, and the text it compares them with."""

    backbone: str = Field(description="open_clip's NAME/PRETRAINED, or a folder in its layout.")
    framing: Framing = Framing()
    labels: tuple[str, ...] = EVERYDAY_LABELS
    prompts: tuple[str, ...] = Field(
        default=("an edge map of a {}", "a sketch of a {}", "an embossed image of a {}"),
        min_length=1,
    )
    pooling: Pooling = Field(default="logits", description="What is averaged over windows.")


_PAPER = ModelSpec(
    backbone="ViT-L-14-quickgelu/openai",
    framing=Framing(style="grey", max_windows=10),
    prompts=("a point cloud image of a {}",),
    pooling="probabilities",
)

PRESETS = {
    "default": ModelSpec(backbone="ViT-B-16-SigLIP2/webli"),
    "fast": ModelSpec(backbone="ViT-B-32-quickgelu/openai"),
    "paper": _PAPER,
    "paper-ncars": _PAPER.changed(
        framing=Framing(
            style="grey-on-black",
            events=30_000,
            follows_sensor=False,
            max_windows=2,
            least_sensor=Sensor(120, 100),
        ),
        labels=("background", "car"),
    ),
}
