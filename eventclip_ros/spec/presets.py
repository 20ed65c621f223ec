"""The models that need no folder."""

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
PRESETS = {
    "default": ModelSpec(
        backbone="ViT-B-16-SigLIP2/webli",
        prompts=(*PROMPTS, "a depth map of a {}"),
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


def for_rgb(spec: ModelSpec) -> ModelSpec:
    """The text side for photographs."""
    calibration = RGB_CALIBRATIONS.get(spec.backbone, Calibration())
    return spec.changed(prompts=spec.rgb_prompts, calibration=calibration, pooling="logits")
