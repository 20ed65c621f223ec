"""Recordings without labels: a flat folder of them, or a long one cut into short ones."""

import functools
from collections.abc import Iterator
from pathlib import Path

from eventclip_ros.datasets.folders import recordings_in
from eventclip_ros.datasets.samples import Sample
from eventclip_ros.datasets.taught import EXAMPLE_US, moving_examples, write_example
from eventclip_ros.events.events import Chunk
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.settings import WindowerSettings
from eventclip_ros.support.errors import RecordingError
from eventclip_ros.support.subsampling import Reservoir

MOST_EXAMPLES = 4000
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
                most = max(MOST_EXAMPLES // len(sources), 10)
                for file, start_s in _spread_examples(source, scratch / str(number), options, most):
                    found[Sample(file, "")] = (source.name, start_s, start_s + EXAMPLE_US / 1e6)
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


def _spread_examples(
    source: Path, folder: Path, options: ReadOptions | None, most: int
) -> Iterator[tuple[Path, float]]:
    """Each one's file, and its start in seconds."""
    recording = open_recording(source, options)
    origin_ns = next(recording.chunks()).stamp_ns - recording.lead_ns()
    reservoir: Reservoir[tuple[Path, float]] = Reservoir(most)

    def write(index: int, example: Chunk) -> tuple[Path, float]:
        if not (file := folder / f"{index}.npz").exists():
            write_example(example, file)
        return file, (example.stamp_ns - origin_ns) / 1e9

    for index, example in enumerate(moving_examples(recording.chunks(), WindowerSettings())):
        for file, _ in reservoir.offer(functools.partial(write, index, example)):
            file.unlink(missing_ok=True)
    return iter(reservoir.kept)
