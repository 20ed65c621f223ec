"""What a training is to learn from, chosen and checked before any model loads."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from eventclip_ros.datasets.descriptions import DESCRIPTIONS
from eventclip_ros.datasets.folders import (
    NEGATIVES,
    choose_shots,
    find_dataset,
    has_label_folders,
    recordings_in,
)
from eventclip_ros.datasets.samples import Sample
from eventclip_ros.datasets.unlabelled import sources_in
from eventclip_ros.spec.labels import as_words, merged
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.support.errors import RecordingError, SettingError


class TrainingSet(NamedTuple):
    """The labels of the samples come first. A sample's label is empty if it is hidden."""

    labels: tuple[str, ...]
    samples: list[Sample]
    unlabelled: list[Path]
    descriptions: Path | None = None
    negatives: tuple[Sample, ...] = ()
    by_look_only: tuple[str, ...] = ()
    examples: str = ""
    """Set by `teach`, as in `ModelSpec`."""

    def files(self) -> list[Path]:
        return [
            *(sample.path for sample in (*self.samples, *self.negatives)),
            *self.unlabelled,
            *filter(None, [self.descriptions]),
        ]


def plan_training_set(data: Path, by_text: Sequence[str], settings: TrainSettings) -> TrainingSet:
    if "unlabelled" in settings.traits.options:
        return _partly_labelled(data, by_text, settings)
    if by_text and not settings.traits.spec.takes_text_labels:
        raise SettingError("labels: an action model knows only the labels of its recordings")
    dataset = find_dataset(data, ("train",))
    samples = choose_shots(dataset, settings.shots, settings.seed)
    if len(dataset.labels) < 2 and not by_text and not settings.traits.for_actions:
        raise RecordingError(
            f"{data} has only the label {dataset.labels[0]}: add another, or give --labels"
        )
    if settings.motions and not settings.motions.is_file():
        raise SettingError(f"motions: {settings.motions} is no file")
    file = settings.motions or dataset.root / DESCRIPTIONS
    described = "motions" in settings.traits.options and file.exists()
    return TrainingSet(
        merged(dataset.labels, by_text), samples, [], file if described else None, dataset.negatives
    )


def plan_teaching(folder: Path, by_text: Sequence[str]) -> TrainingSet:
    """From all taught examples. A label that has none left is gone, unless it is known by text."""
    if not any(
        recordings_in(own) for own in folder.glob("*/") if own.name != NEGATIVES and own.is_dir()
    ):
        return TrainingSet(tuple(by_text), [], [])
    dataset, words = find_dataset(folder, ()), set(map(as_words, by_text))
    taught = tuple(dict.fromkeys(sample.label for sample in dataset.samples))
    return TrainingSet(
        merged(taught, by_text),
        sorted(dataset.samples, key=lambda sample: taught.index(sample.label)),
        unlabelled=[],
        negatives=dataset.negatives,
        by_look_only=tuple(label for label in taught if as_words(label) not in words),
        examples=str(folder),
    )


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
