"""The models that need no folder."""

from typing import Any

from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.model import PROMPTS, Calibration, ModelSpec
from eventclip_ros.spec.sensor import Sensor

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
# Set by hand, on the same train splits. A fit gives no weight to the number of looks, since a model
# that is wrong about an object mostly stays wrong. But a stream's first windows are its thinnest.
_ON_EVIDENCE: dict[str, Any] = {
    "fixed_background": True,
    "doubt": 0.7,
    "sharpness": 3.5,
    "threshold": 0.8,
    "exhaustive_threshold": 0.77,
}
PRESETS = {
    "default": ModelSpec(
        backbone="ViT-B-16-SigLIP2/webli",
        prompts=(*PROMPTS, "a depth map of a {}"),
        framing=Framing(max_age_s=1.5),
        bias_weight=0.6,
        certain=0.97,
        calibration=Calibration(
            temperature=0.507,
            background_weight=0.73,
            slope=1.239,
            offset=1.841,
            vagueness_weight=37.989,
            familiar=0.926,
            **_ON_EVIDENCE,
        ),
    ),
    "fast": ModelSpec(
        backbone="ViT-B-32-quickgelu/openai",
        framing=Framing(fill=1, max_age_s=1.5),
        certain=0.97,
        calibration=Calibration(
            temperature=0.879,
            background_weight=0.86,
            slope=0.871,
            offset=0.78,
            vagueness_weight=23.885,
            familiar=0.936,
            **_ON_EVIDENCE,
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


def for_rgb(spec: ModelSpec) -> ModelSpec:
    """The text side for photographs."""
    calibration = RGB_CALIBRATIONS.get(spec.backbone, Calibration())
    return spec.changed(prompts=spec.rgb_prompts, calibration=calibration, pooling="logits")
