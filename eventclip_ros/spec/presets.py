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
        framing=Framing(max_age_s=1.5),
        bias_weight=0.6,
        certain=0.97,
        calibration=Calibration(
            temperature=0.507,
            background_weight=0.613,
            slope=1.205,
            offset=4.239,
            vagueness_weight=51.145,
            familiar=0.926,
            fixed_background=True,
            # These are set by hand, on the same train splits. A fit gives no weight to the number
            # of looks, since a model that is wrong about an object mostly stays wrong. But a
            # stream's first windows are its thinnest.
            doubt=0.7,
            lead_offset=0.6,
            sharpness=3.5,
            threshold=0.8,
            exhaustive_threshold=0.77,
        ),
    ),
    "fast": ModelSpec(
        backbone="ViT-B-32-quickgelu/openai",
        framing=Framing(fill=1, max_age_s=1.5),
        certain=0.97,
        # Against a fixed background, this backbone gives no more right labels, and more wrong ones.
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
