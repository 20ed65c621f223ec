"""What a training is to learn from, chosen and checked before any model loads."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from eventclip_ros.datasets.descriptions import DESCRIPTIONS
from eventclip_ros.datasets.folders import choose_shots, find_dataset, has_label_folders
from eventclip_ros.datasets.samples import Sample
from eventclip_ros.datasets.unlabelled import sources_in
from eventclip_ros.spec.labels import merged
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.support.errors import RecordingError, SettingError


class TrainingSet(NamedTuple):
    """The labels of the samples come first. A sample's label is empty if it is hidden."""

    labels: tuple[str, ...]
    samples: list[Sample]
    unlabelled: list[Path]
    descriptions: Path | None = None

    def files(self) -> list[Path]:
        return [
            *(sample.path for sample in self.samples),
            *self.unlabelled,
            *filter(None, [self.descriptions]),
        ]


def plan_training_set(
    data: Path,
    by_text: Sequence[str],
    settings: TrainSettings,
    splits: tuple[str, ...] = ("train",),
) -> TrainingSet:
    if "unlabelled" in settings.traits.options:
        return _partly_labelled(data, by_text, settings)
    if by_text and not settings.traits.spec.takes_text_labels:
        raise SettingError("labels: an action model knows only the labels of its recordings")
    dataset = find_dataset(data, splits)
    samples = choose_shots(dataset, settings.shots, settings.seed)
    if len(dataset.labels) < 2 and not by_text and not settings.traits.for_actions:
        raise RecordingError(
            f"{data} has only the label {dataset.labels[0]}: add another, or give --labels"
        )
    if settings.motions and not settings.motions.is_file():
        raise SettingError(f"motions: {settings.motions} is no file")
    file = settings.motions or dataset.root / DESCRIPTIONS
    described = "motions" in settings.traits.options and file.exists()
    return TrainingSet(merged(dataset.labels, by_text), samples, [], file if described else None)


def _partly_labelled(data: Path, by_text: Sequence[str], settings: TrainSettings) -> TrainingSet:
    """Recordings in a label's folder keep that label, up to the number of shots."""
    unlabelled = [s for path in (data, settings.unlabelled) if path for s in sources_in(path)]
    labels, samples = tuple(by_text), []
    if has_label_folders(data):
        dataset = find_dataset(data, ("train",), strays=True)
        kept = set(choose_shots(dataset, settings.shots, settings.seed))
        samples = [s if s in kept else s._replace(label="") for s in dataset.samples]
        labels = merged(dataset.labels, by_text)
    if not unlabelled and all(sample.label for sample in samples):
        raise RecordingError(
            f"{data} holds no recording without a label.\n"
            "Give some with --unlabelled, or hide labels with --shots (0 hides all)."
        )
    if len(labels) < 2:
        raise SettingError("labels: self-train needs two or more, as in --labels cat,mug,person")
    return TrainingSet(labels, samples, unlabelled)
