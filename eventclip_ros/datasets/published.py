"""Published sets of actions, whose splits and labels stand in lists beside the recordings."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from eventclip_ros.datasets.samples import Dataset, Sample
from eventclip_ros.recordings.delimited import cells_of, is_blank, open_text
from eventclip_ros.support.errors import RecordingError

# Each set's list of training recordings, and its list for testing.
_LISTS = {
    "trials_to_train.txt": "trials_to_test.txt",  # DVS128 Gesture
    "train_label.txt": "test_label.txt",  # HARDVS, PokerEvent
    "SeAct_train.txt": "SeAct_val.txt",
    "PAF_train.txt": "PAF_val.txt",  # DVS Action
    "train.txt": "test.txt",  # THU-E-ACT-50-CHL
}
_SUFFIXES = (".aedat", ".aedat2", ".aedat4", ".npy", ".npz")
_THU_FILE = re.compile(r"A\d+P\d+C\d")
_THU_NAMES = """walking, running, jump up, running in circles, falling down, waving one hand,
waving two hands, clap, rub hands, punch, cross arms, salute, squat down, sit down, stand up,
sit and stand, knead face, nod head, shake head, thumb up, calling with phone, reading, tai chi,
swing objects, throw, staggering, headache, stomachache, back pain, vomit, fan, open umbrella,
close umbrella, put on glasses, take off glasses, pick up, put on bag, take off bag,
put object into bag, take object out of bag, check time, drink water, wipe face, long jump,
push up, sit up, shake hands, fighting, handing objects, lifting chairs"""


def find_published(folder: Path, splits: tuple[str, ...]) -> Dataset | None:
    """None unless both of a known set's lists are in the folder, or in one within it."""
    for train, test in _LISTS.items():
        found = next((f for f in (folder / train, *folder.glob(f"*/{train}")) if f.is_file()), None)
        if not found or not found.with_name(test).is_file():
            continue
        if train == "train.txt" and not _THU_FILE.search(found.read_text(errors="replace")):
            continue
        own, other = (found, found.with_name(test))[:: 1 if "train" in splits else -1]
        samples = list(_listed(folder, own))
        if not samples:
            raise RecordingError(f"{found.parent} lists no recordings for this split")
        labels = {sample.label for sample in samples}
        if own is not found:  # A test split is scored against all classes, also those it lacks.
            labels |= {sample.label for sample in _listed(folder, other, present_only=True)}
            labels |= set(_names(folder).values()) if train.startswith("SeAct") else set()
        return Dataset(folder, tuple(sorted(labels)), samples)
    return None


def _lines(file: Path) -> list[str]:
    try:
        with open_text(file) as stream:
            return [line.strip() for line in stream if not is_blank(line)]
    except UnicodeDecodeError as error:
        raise RecordingError(f"{file}: its text is not UTF-8; save it as that") from error


def _listed(folder: Path, listing: Path, *, present_only: bool = False) -> Iterator[Sample]:
    """Lists hold their authors' own paths, so recordings are found by name."""
    files, frames, names = defaultdict(list), {}, _names(folder)
    for entry in folder.rglob("*"):
        if entry.suffix.lower() in _SUFFIXES:
            files[entry.stem].append(entry)
        elif entry.name.endswith("_aps"):
            frames[entry.parent.parent.name, entry.name.removesuffix("_aps")] = entry
    for line in _lines(listing):
        given, *numbers = re.split(r"\s+(?=\d+(?:\s+\d+)?$)", line)
        listed = PurePosixPath(given.replace("\\", "/"))
        stem = listed.stem if listed.suffix.lower() in _SUFFIXES else listed.name
        matches = [f for f in files[stem] if listed.parent.name in f.parts] or files[stem]
        if len(matches) != 1 and present_only:
            continue
        if len(matches) != 1:
            raise RecordingError(f"{listing} names {given}, of which {folder} holds {len(matches)}")
        (file,) = matches
        if listing.name.startswith("trials"):
            yield from _gestures(file, names)
            continue
        group = file.parent.parent.name if file.parent.name == stem else file.parent.name
        try:
            if listing.name.startswith("SeAct"):
                label = names[str(int(stem.partition("-")[0][-4:]))]
            elif _THU_FILE.match(stem):
                label = _THU_NAMES.split(",")[int(numbers[-1])].strip()
            else:
                label = names.get(group.removeprefix("action_").lstrip("0"), group)
        except (KeyError, IndexError, ValueError) as error:
            raise RecordingError(
                f"{listing}: {line!r:.80} has no known label. SeAct needs its SeAct.json here too."
            ) from error
        yield Sample(file, label, frames.get((group, stem)))


def _names(folder: Path) -> dict[str, str]:
    """Labels by their number, from whichever of the sets' files is there."""
    names: dict[str, str] = {}
    for file in (*folder.glob("*"), *folder.glob("*/*")):
        if file.name == "SeAct.json":
            try:
                names |= {
                    str(int(n)): name.strip() for name, n in json.loads(file.read_bytes()).items()
                }
            except (ValueError, TypeError, AttributeError) as error:
                raise RecordingError(f"{file} does not map names to numbers: {error}") from error
        elif file.name == "gesture_mapping.csv":
            rows = (cells_of(line, ",") for line in _lines(file))
            names |= {row[-1]: row[0] for row in rows if len(row) > 1}
        elif file.name == "HARDVS_300_class.txt":
            rows_found = (
                re.match(r"action0*(\d+)[\s-]*(.+)", x, re.IGNORECASE) for x in _lines(file)
            )
            names |= {match[1]: match[2] for match in rows_found if match}
    return names


def _gestures(file: Path, names: dict[str, str]) -> Iterator[Sample]:
    labels = file.with_name(f"{file.stem}_labels.csv")
    for index, line in enumerate(_lines(labels)):
        numbers = re.findall(r"\d+", line)
        if len(numbers) == 3:
            kind, start_us, end_us = numbers
            yield Sample(
                file, names.get(kind, f"gesture {kind}"), None, (int(start_us), int(end_us))
            )
        elif index:
            raise RecordingError(f"{labels}: {line!r:.80} is no class, start and end")
