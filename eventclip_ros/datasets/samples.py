"""Recordings with their true labels."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.pictures import with_rgb
from eventclip_ros.recordings.recording import ReadOptions, Recording


class Sample(NamedTuple):
    """A recording and its true label."""

    path: Path
    label: str
    rgb: Path | None = None
    """Where its RGB lies, if that is neither in it nor beside it."""
    span_us: tuple[int, int] | None = None
    """The part of the recording that is meant, in its own time, if not all."""
    take: str = ""
    """The same for taught examples that were recorded in one go, and so are not truly apart."""
    continued: tuple[Path, ...] = ()
    """The examples that follow `path` without a gap, and fill a window with it."""

    def open(self, options: ReadOptions | None = None) -> Recording:
        recording = open_recording(self.path, options)
        if self.continued:
            parts = [recording, *(open_recording(path, options) for path in self.continued)]
            recording = replace(
                recording, chunks=lambda: (c for part in parts for c in part.chunks())
            )
        return with_rgb(recording.during(*self.span_us) if self.span_us else recording, self.rgb)


class Dataset(NamedTuple):
    """`labels` includes those whose folder is empty."""

    root: Path
    labels: tuple[str, ...]
    samples: list[Sample]
    negatives: tuple[Sample, ...] = ()
    """Of none of the labels."""

    def name_of(self, sample: Sample) -> str:
        name = str(sample.path.relative_to(self.root))
        return f"{name} at {sample.span_us[0] / 1e6:.3f} s" if sample.span_us else name
