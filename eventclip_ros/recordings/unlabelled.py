"""Recordings without labels: a flat folder of them, or a long one cut into short ones."""

from collections.abc import Iterator
from pathlib import Path

from eventclip_ros.recordings.dataset import recordings_in
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.labelled import Sample
from eventclip_ros.recordings.lessons import SHOT_US, moving_shots, write_shot
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.errors import RecordingError
from eventclip_ros.spec.settings import WindowerSettings

MOST_SHOTS = 4000
_LONG_S = 5.0


def unlabelled_samples(
    sources: list[Path], scratch: Path, options: ReadOptions | None
) -> dict[Sample, tuple[str, float, float]]:
    """Each sample, with its source's name and its start and end there, in seconds.

    A recording of over 5 s gives its half seconds with motion, as files in `scratch`.
    """
    found = {}
    for number, source in enumerate(sources):
        length_s = 0.0
        for chunk in open_recording(source, options).chunks():
            if (length_s := length_s + (chunk.end_us - chunk.start_us) / 1e6) > _LONG_S:
                most = max(MOST_SHOTS // len(sources), 10)
                for file, start_s in _spread_shots(source, scratch / str(number), options, most):
                    found[Sample(file, "")] = (source.name, start_s, start_s + SHOT_US / 1e6)
                break
        else:
            found[Sample(source, "")] = (source.name, 0.0, length_s)
    if sources and not found:
        raise RecordingError(f"nothing moves in {sources[0]}, so there is nothing to learn from")
    return found


def sources_in(path: Path) -> list[Path]:
    """A recording itself, or those that lie directly in a folder."""
    if not path.exists():
        raise RecordingError(f"{path} does not exist")
    return recordings_in(path)


def _spread_shots(
    source: Path, folder: Path, options: ReadOptions | None, most: int
) -> Iterator[tuple[Path, float]]:
    """Evenly spread: whenever there are too many, every second one goes."""
    recording, stride = open_recording(source, options), 1
    kept: list[tuple[Path, float]] = []
    origin_ns = next(recording.chunks()).stamp_ns - recording.lead_ns()
    for index, shot in enumerate(moving_shots(recording.chunks(), WindowerSettings())):
        if index % stride == 0:
            if not (file := folder / f"{index}.npz").exists():
                write_shot(shot, file)
            kept.append((file, (shot.stamp_ns - origin_ns) / 1e9))
        if len(kept) > most:
            for file, _ in kept[1::2]:
                file.unlink(missing_ok=True)
            kept, stride = kept[::2], 2 * stride
    return iter(kept)
