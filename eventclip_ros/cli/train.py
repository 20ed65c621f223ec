"""`eventclip train`"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json
from eventclip_ros.spec.errors import RecordingError

if TYPE_CHECKING:
    from eventclip_ros.recordings.dataset import Dataset
    from eventclip_ros.recordings.recording import ReadOptions
    from eventclip_ros.spec.settings import RecognizerSettings, TrainSettings


def train(
    folder: Annotated[Path, Argument(help="<label>/<recording>")],
    out: options.Out,
    method: options.Method = "auto",
    shots: Annotated[int | None, Option(help="Recordings of each label, if not all.")] = None,
    seed: Annotated[int, Option(help="Chooses the shots, the folds and the batches.")] = 0,
    views: Annotated[int, Option(help="Augmented views of each recording.")] = 2,
    epochs: Annotated[int | None, Option(help="If not 100, or fewer for a large set.")] = None,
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
    sensor: options.SensorSize = "",
    topic: options.Topic = "",
    time_unit: options.TimeUnit = "",
    json: options.Json = False,
) -> None:
    """Teach a model the labels of a folder of recordings."""
    recognizer, reading = (
        options.robot_settings(locals()).recognizer,
        options.read_options(locals()),
    )
    from eventclip_ros.recordings.dataset import find_dataset
    from eventclip_ros.spec.settings import TrainSettings

    settings = TrainSettings.parse(
        {"method": method, "shots": shots, "seed": seed, "views": views, "epochs": epochs}
    )
    dataset = find_dataset(folder, ("train",))
    if len(dataset.labels) < 2 and not labels:
        raise RecordingError(
            f"{folder} has only the label {dataset.labels[0]}: add another, or give --labels"
        )
    summary = train_folder(dataset, out, recognizer, recognizer.labels, settings, reading)
    if json:
        print_json(summary)
    else:
        print(describe(summary))


def train_folder(
    dataset: Dataset,
    out: Path,
    recognizer: RecognizerSettings,
    by_text: Sequence[str],
    settings: TrainSettings,
    reading: ReadOptions | None = None,
) -> dict[str, Any]:
    """Train on the recognizer's model, less any head that it has, and write the result."""
    from eventclip_ros.spec.folder import check_replaceable
    from eventclip_ros.spec.labels import merged

    check_replaceable(out)
    from eventclip_ros.recordings.dataset import choose_shots

    samples = choose_shots(dataset, settings.shots, settings.seed)

    from eventclip_ros.models.model import Model
    from eventclip_ros.models.store import load_model, save_model
    from eventclip_ros.training.train import train_model

    vocabulary = merged(dataset.labels, by_text)
    loaded = load_model(recognizer.changed(labels=vocabulary))
    base = Model(
        loaded.spec.changed(labels=vocabulary, head=None), loaded.backbone, loaded.developer
    )
    model, choice = train_model(base, samples, settings, reading)
    save_model(model, out)
    assert model.spec.head is not None
    return {
        "model": str(out.resolve()),
        "method": model.spec.head.method,
        "labels": list(vocabulary),
        "samples": len(samples),
        "strength": choice.strength,
        "cross_validated_top1": choice.top1,
        "zero_shot_top1": choice.zero_shot_top1,
    }


def describe(summary: dict[str, Any]) -> str:
    text = "Wrote {model}: the {method} method on {samples} recordings.".format(**summary)
    if summary["cross_validated_top1"] is not None:
        text += (
            "\nTop-1 on held-out ones: {cross_validated_top1:.1%}, "
            "against {zero_shot_top1:.1%} zero-shot."
        ).format(**summary)
    return text
