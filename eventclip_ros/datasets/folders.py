"""A labelled set: `<label>/<recording>`, or a published set as it was downloaded."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from eventclip_ros.datasets.published import find_published
from eventclip_ros.datasets.samples import Dataset, Sample
from eventclip_ros.recordings.formats import READERS
from eventclip_ros.recordings.pictures import PICTURES, VIDEOS
from eventclip_ros.spec.labels import as_words
from eventclip_ros.support.atomic import UNFINISHED
from eventclip_ros.support.errors import RecordingError

NEGATIVES = "_none"
"""The folder of recordings that show none of a set's labels."""
# N-Caltech101's folder names that do not read as a label.
_CALTECH = {
    "BACKGROUND_Google": "background",
    "Faces": "face",
    "Faces_easy": "face",
    "Leopards": "leopard",
    "Motorbikes": "motorbike",
}

_log = logging.getLogger(__name__)


def find_dataset(folder: Path, splits: tuple[str, ...], *, strays: bool = False) -> Dataset:
    """List a set. If the folder holds several, `splits` says which names are meant, best first.

    With `strays`, the caller has a use for recordings that are in no label's folder.
    """
    if published := find_published(folder, splits):
        return published
    root = _root_in(folder, splits)
    folders = [entry for entry in _subfolders(root) if entry.name != NEGATIVES]
    labels = _labels_of([entry.name for entry in folders])
    # Whatever is not a picture or a video counts, so that a file we cannot read is reported.
    samples = [
        Sample(entry, labels[label_folder.name])
        for label_folder in folders
        for entry in visible_in(label_folder)
        if entry.suffix.lower() not in PICTURES + VIDEOS
    ]
    if not samples:
        raise RecordingError(f"{folder} holds no recordings laid out as <label>/<recording>")
    if not strays and (left := [entry.name for entry in recordings_in(root)]):
        _log.warning("Left out, since they are in no label's folder: %s", ", ".join(left))
    negatives = recordings_in(root / NEGATIVES) if (root / NEGATIVES).is_dir() else []
    return Dataset(
        root,
        tuple(dict.fromkeys(labels.values())),
        samples,
        tuple(Sample(path, "") for path in negatives),
    )


def visible_in(folder: Path) -> list[Path]:
    junk = ("__macosx", "thumbs.db", "desktop.ini")
    entries = (e for e in folder.iterdir() if e.name[0] != "." and e.suffix != UNFINISHED)
    return sorted(entry for entry in entries if entry.name.lower() not in junk)


def is_bag_folder(path: Path) -> bool:
    return (path / "metadata.yaml").is_file()


def recordings_in(path: Path) -> list[Path]:
    """A recording itself, or those that lie directly in a folder."""
    if path.is_file() or is_bag_folder(path):
        return [path]
    return [entry for entry in visible_in(path) if _is_recording(entry)]


def recordings_under(path: Path) -> list[Path]:
    """A recording itself, or all in a folder and below it. The parts of a split bag are one."""
    if not path.is_dir() or is_bag_folder(path):
        return [path]
    own = recordings_in(path)
    names = {re.sub(r"\d+(?=\.)", "", entry.name) for entry in own}
    if len(names) == 1 and names.pop().lower().endswith(
        (".db3", ".mcap", ".zstd", ".bag", ".active")
    ):
        return [path]
    found = own + [
        each
        for child in _subfolders(path)
        if _holds_recordings(child)
        for each in recordings_under(child)
    ]
    if not found:
        raise RecordingError(f"{path} holds no recordings")
    return found


def _holds_recordings(folder: Path) -> bool:
    return bool(recordings_in(folder)) or any(map(_holds_recordings, _subfolders(folder)))


def has_label_folders(path: Path) -> bool:
    return path.is_dir() and not is_bag_folder(path) and bool(_sets_in(path, 2))


def _is_recording(entry: Path) -> bool:
    if re.match(r"readme|licen[cs]e|labels|.*_list\.txt", entry.name, re.IGNORECASE):
        return False
    return is_bag_folder(entry) if entry.is_dir() else entry.suffix.lower() in READERS


def _subfolders(folder: Path) -> Iterable[Path]:
    return (entry for entry in visible_in(folder) if entry.is_dir() and not is_bag_folder(entry))


def _sets_in(folder: Path, depth: int) -> list[Path]:
    if any(_is_recording(entry) for child in _subfolders(folder) for entry in child.iterdir()):
        return [folder]
    children = (c for c in _subfolders(folder) if depth and "annotation" not in c.name.lower())
    return [found for child in children for found in _sets_in(child, depth - 1)]


def _root_in(folder: Path, splits: tuple[str, ...]) -> Path:
    if not folder.is_dir():
        raise RecordingError(
            f"{folder} is no folder" if folder.exists() else f"{folder} does not exist"
        )
    found = _sets_in(folder, 2) or [folder]
    named = ([root for root in found if split in root.name.lower()] for split in splits)
    chosen = next(filter(None, named), found)
    if len(chosen) > 1:
        names = ", ".join(str(root.relative_to(folder)) for root in chosen)
        raise RecordingError(f"{folder} holds several sets. Give one of its folders: {names}")
    if chosen[0] != folder:
        _log.info("Taking the set in %s", chosen[0])
    return chosen[0]


def _labels_of(names: list[str]) -> dict[str, str]:
    """Each folder's label."""
    renamed = {}
    if names and all(re.fullmatch(r"n\d{8}", name) for name in names):
        renamed = _imagenet_names()
    elif _CALTECH.keys() & names:
        renamed = {**_CALTECH, "airplanes": "airplane"}
    elif sorted(names) == ["background", "cars"]:
        renamed = {"cars": "car"}
    spellings: dict[str, str] = {}
    labels = {name: renamed.get(name, name).strip() for name in names}
    return {name: spellings.setdefault(as_words(label), label) for name, label in labels.items()}


def _imagenet_names() -> dict[str, str]:
    """CLIP's names for the WordNet ids, and WordNet's own where two of those are the same."""
    from open_clip import IMAGENET_CLASSNAMES
    from timm.data.imagenet_info import ImageNetInfo

    info = ImageNetInfo("imagenet-1k")
    names = {}
    for wordnet_id, name in zip(info.label_names(), IMAGENET_CLASSNAMES, strict=True):
        lemma = info.label_name_to_description(wordnet_id).partition(",")[0]
        names[wordnet_id] = lemma if IMAGENET_CLASSNAMES.count(name) > 1 else name
    return names


def choose_shots(dataset: Dataset, shots: int | None, seed: int) -> list[Sample]:
    """`shots` random recordings of each label, or all."""
    by_label = defaultdict(list)
    for sample in dataset.samples:
        by_label[sample.label].append(sample)
    if empty := [label for label in dataset.labels if not by_label[label]]:
        raise RecordingError(
            f"{dataset.root} has no recording for {_listed(empty)}.\n"
            "Add some, or remove the empty folder."
        )
    if few := [
        f"{label} ({len(own)})" for label, own in by_label.items() if len(own) < (shots or 0)
    ]:
        raise RecordingError(
            f"there are fewer than {shots} recordings for {_listed(few)}.\n"
            "Add some, or lower --shots."
        )
    random = np.random.default_rng(seed)
    return [
        own[i] for own in by_label.values() for i in sorted(random.permutation(len(own))[:shots])
    ]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")
