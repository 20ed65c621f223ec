"""`eventclip train`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json
from eventclip_ros.spec.errors import SettingError


def train(
    folder: Annotated[
        Path, Argument(help="<label>/<recording>. self-train also takes a flat folder, or a bag.")
    ],
    out: options.Out,
    method: options.Method = "auto",
    shots: Annotated[int | None, Option(help="Recordings of each label, if not all.")] = None,
    seed: Annotated[int, Option(help="Chooses the shots, the folds and the batches.")] = 0,
    views: Annotated[int, Option(help="Augmented views of each recording.")] = 2,
    epochs: Annotated[int | None, Option(help="If not the method's own number.")] = None,
    save_every_s: Annotated[float | None, Option(help="Between checkpoints (60).")] = None,
    layers: Annotated[
        int | None, Option(help="How many of the encoder's last layers train.")
    ] = None,
    lora: Annotated[
        int | None, Option(metavar="RANK", help="finetune: train through LoRA.")
    ] = None,
    adapter: Annotated[str | None, Option(help="self-train, ensemble: the head (blend).")] = None,
    unlabelled: Annotated[Path | None, Option(help="self-train: a flat folder, or a bag.")] = None,
    threshold: Annotated[float | None, Option(help="self-train: least confidence.")] = None,
    top_k: Annotated[int | None, Option(help="self-train: most examples of a label (300).")] = None,
    rounds: Annotated[int | None, Option(help="self-train: rounds of labelling (1).")] = None,
    cnn: Annotated[
        str | None, Option(help="cnn, ensemble: timm's name (resnet18.a1_in1k).")
    ] = None,
    partner: Annotated[Path | None, Option(help="ensemble: your own classifier, as ONNX.")] = None,
    size: Annotated[str | None, Option(help="safe: small, or the paper's.")] = None,
    frames: Annotated[int | None, Option(help="safe: frames (5). Actions: slices (4).")] = None,
    without: Annotated[list[str] | None, Option(help="A part to leave out. Repeatable.")] = None,
    label_prompt: Annotated[str | None, Option(help="safe, actions: a template with {}.")] = None,
    span_s: Annotated[
        float | None, Option(help="Actions: a clip's time, if not the data's.")
    ] = None,
    look: Annotated[str | None, Option(help="Actions: both, stacked or reconstructed.")] = None,
    fusion: Annotated[str | None, Option(help="poker: router, add or concatenate.")] = None,
    motions: Annotated[Path | None, Option(help="poker: the file that describe wrote.")] = None,
    labels: Annotated[str, Option(help="More labels, to be known by their text alone.")] = "",
    model: options.Model = "",
    backbone: options.Backbone = "",
    style: options.Style = "",
    prompts: options.Prompts = None,
    synonyms: options.Synonyms = None,
    descriptions: options.Descriptions = None,
    max_windows: options.MaxWindows = 0,
    device: options.Device = "",
    precision: options.Precision = "",
    with_rgb: options.WithRgb = None,
    rgb_topic: options.RgbTopic = "",
    sensor: options.SensorSize = "",
    topic: options.Topic = "",
    time_unit: options.TimeUnit = "",
    json: options.Json = False,
) -> None:
    """Teach a model the labels of a folder of recordings."""
    given = dict(locals()) | {"with_rgb": True if rgb_topic and with_rgb is None else with_rgb}
    recognizer, reading = options.robot_settings(given).recognizer, options.read_options(given)
    from eventclip_ros.recordings.syllabus import plan_syllabus
    from eventclip_ros.spec.folder import check_replaceable
    from eventclip_ros.spec.training import ACTION_METHODS, TrainSettings

    settings = TrainSettings.parse(
        {name: given[name] for name in TrainSettings.model_fields if given[name] is not None}
    )
    if settings.method in ACTION_METHODS:
        if labels:
            raise SettingError("labels: an action model knows only the labels of its recordings")
        recognizer = recognizer.changed(model=model or "fast")  # A clip is eight frames.
    syllabus = plan_syllabus(folder, recognizer.labels, settings)
    check_replaceable(out)
    from eventclip_ros.training.folder import train_folder

    if summary := train_folder(syllabus, out, recognizer, settings, reading):
        print_json(summary) if json else print(in_words(summary))


def in_words(summary: dict[str, Any]) -> str:
    lines = ["Wrote {model}: the {method} method on {samples} recordings."]
    if summary["cross_validated_top1"] is not None:
        against = ", against {zero_shot_top1:.1%} zero-shot" * (
            summary["zero_shot_top1"] is not None
        )
        lines.append("Top-1 on held-out ones: {cross_validated_top1:.1%}" + against + ".")
    if "clip_alone_top1" in summary:
        lines.append(
            "Alone, CLIP had {clip_alone_top1:.1%} and its partner {partner_alone_top1:.1%}. "
            "The partner's weight is {partner_weight:g}."
        )
    if "described" in summary:
        lines.append("{described} of them had a description.")
    if "model_labelled" in summary:
        lines.append(
            "{model_labelled} of {unlabelled} are model-labelled: see pseudo_labels.csv there."
        )
    return "\n".join(lines).format(**summary)
