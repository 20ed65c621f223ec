"""`eventclip train`"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json

EXAMPLE = "my_set/ --out my_model --shots 10"


@dataclass(frozen=True)
class TrainOptions:
    """Those that are None take the defaults of `TrainSettings`."""

    method: Annotated[str, Option(help="auto, or another of those in docs/training.md.")] = "auto"
    shots: Annotated[int | None, Option(help="Recordings of each label, if not all.")] = None
    seed: Annotated[int, Option(help="Chooses the shots, the folds and the batches.")] = 0
    views: Annotated[int | None, Option(help="Augmented views of each recording (2).")] = None
    epochs: Annotated[int | None, Option(help="If not the method's own number.")] = None
    save_every_s: Annotated[float | None, Option(help="Between checkpoints (60).")] = None
    layers: Annotated[int | None, Option(help="How many of the encoder's last layers train.")] = (
        None
    )
    lora: Annotated[int | None, Option(metavar="RANK", help="finetune: train through LoRA.")] = None
    adapter: Annotated[str | None, Option(help="self-train, ensemble: the head (blend).")] = None
    unlabelled: Annotated[Path | None, Option(help="self-train: a flat folder, or a bag.")] = None
    threshold: Annotated[float | None, Option(help="self-train: least confidence.")] = None
    top_k: Annotated[int | None, Option(help="self-train: most examples of a label (300).")] = None
    rounds: Annotated[int | None, Option(help="self-train: rounds of labelling (1).")] = None
    cnn: Annotated[str | None, Option(help="cnn, ensemble: timm's name (resnet18.a1_in1k).")] = None
    partner: Annotated[Path | None, Option(help="ensemble: your own classifier, as ONNX.")] = None
    size: Annotated[str | None, Option(help="safe: small, or the paper's.")] = None
    frames: Annotated[int | None, Option(help="safe: frames (5). Actions: slices (4).")] = None
    without: Annotated[
        list[str] | None, options.repeatable("--without", "PART", "A part to leave out.")
    ] = None
    label_prompt: Annotated[str | None, Option(help="safe, actions: a template with {}.")] = None
    span_s: Annotated[float | None, Option(help="Actions: a clip's time, if not the data's.")] = (
        None
    )
    look: Annotated[str | None, Option(help="Actions: both, stacked or reconstructed.")] = None
    cut: Annotated[str | None, Option(help="Actions: view or actor, if not the better.")] = None
    fusion: Annotated[str | None, Option(help="poker: router, add or concatenate.")] = None
    motions: Annotated[Path | None, Option(help="poker: the file that describe wrote.")] = None


def train(
    folder: Annotated[
        Path, Argument(help="LABEL/RECORDING. self-train also takes a flat folder, or a bag.")
    ],
    out: options.Out,
    training: TrainOptions,
    choice: options.ModelOptions,
    runtime: options.RuntimeOptions,
    fusion: options.RgbOptions,
    files: options.FileOptions,
    json: options.Json = False,
) -> None:
    """Teach a model the labels of a folder of recordings. --labels adds others by their text."""
    from eventclip_ros.datasets.training_set import plan_training_set
    from eventclip_ros.spec.manifest import check_replaceable
    from eventclip_ros.spec.training import TrainSettings

    recognizer = options.robot_settings(choice, runtime, fusion).recognizer
    with_rgb = True if fusion.rgb_topic and fusion.with_rgb is None else fusion.with_rgb
    given = {name: value for name, value in asdict(training).items() if value is not None}
    settings = TrainSettings.parse({**given, "with_rgb": with_rgb})
    recognizer = recognizer.changed(model=choice.model or settings.traits.base_model)
    training_set = plan_training_set(folder, recognizer.labels, settings)
    check_replaceable(out)

    from eventclip_ros.training.train import train_folder

    if summary := train_folder(
        training_set, out, recognizer, settings, files.reading(fusion.rgb_topic)
    ):
        print_json(summary) if json else print(in_words(summary))


def in_words(summary: dict[str, Any]) -> str:
    lines = ["Wrote {model}: the {method} method on {samples} recordings."]
    if summary["cross_validated_top1"] is not None:
        against = (
            "" if summary["zero_shot_top1"] is None else ", against {zero_shot_top1:.1%} zero-shot"
        )
        lines.append("Top-1 on held-out ones: {cross_validated_top1:.1%}" + against + ".")
    if summary.get("held_out_familiar") is not None:
        lines.append("{held_out_familiar:.0%} of held-out ones were known by their look.")
    elif "held_out_familiar" in summary and "model_labelled" not in summary:
        lines.append("Nothing could be held out. For a figure, record each label a second time.")
    if summary.get("others_claimed") is not None:
        lines.append("Of other things that were held out, {others_claimed:.0%} would be claimed.")
    elif "others_claimed" in summary and "model_labelled" not in summary:
        lines.append("To learn how often other things would be claimed, show some: teach --not")
    if "clip_alone_top1" in summary:
        lines.append(
            "Alone, CLIP had {clip_alone_top1:.1%} and its partner {partner_alone_top1:.1%}. "
            "The partner's weight is {partner_weight:g}."
        )
    if "labelled_rightly" in summary.get("cross_validated", ()):
        lines.append(
            "{cross_validated[labelled_rightly]:.0%} of those would get the right label, "
            "and {cross_validated[labelled_wrongly]:.0%} a wrong one."
        )
    if "untaught_labelled" in summary.get("cross_validated", ()):
        lines.append(
            "Of actions that were not taught, {cross_validated[untaught_labelled]:.0%} got one."
        )
    if summary.get("near_chance"):
        lines.append(
            "This is near chance, so do not rely on this model. Most likely {near_chance}."
        )
    if "described" in summary:
        lines.append("{described} of them had a description.")
    if "model_labelled" in summary:
        lines.append(
            "{model_labelled} of {unlabelled} are model-labelled: see pseudo_labels.csv there."
        )
    return "\n".join(lines).format(**summary)
