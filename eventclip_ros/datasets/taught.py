"""Taught examples: a few seconds of one object, stored as short recordings in a labelled set."""

import itertools
import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from eventclip_ros.datasets.folders import NEGATIVES
from eventclip_ros.datasets.samples import Sample
from eventclip_ros.events.denoise import Denoiser
from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.frames.quality import judge
from eventclip_ros.frames.rgb.photo import eight_bits
from eventclip_ros.recordings.recording import Picture
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.labels import parse_labels
from eventclip_ros.spec.settings import WindowerSettings
from eventclip_ros.support.atomic import draft_of
from eventclip_ros.support.errors import RecordingError, SettingError

EXAMPLE_US = 500_000
_EXAMPLE = re.compile(r"(\d{8}-\d{6}-[0-9a-f]{6})-\d{3,}\.npz")
_PIECES = 10
# Four windows of an HD sensor. More would only cost memory and disk.
_MOST_EVENTS = 2_400_000


def label_folder(dataset: Path, label: str) -> Path:
    """Where a label's recordings go. The label must stay one visible folder's name."""
    if (
        not parse_labels([label])
        or "/" in label
        or label.strip() == NEGATIVES
        or label.strip().startswith(".")
        or len(label.encode()) > 255
    ):
        raise SettingError(f"label: {label!r} cannot name a folder; leave out / and a leading dot")
    return dataset / label.strip()


def save_examples(
    chunks: Iterable[Chunk],
    folder: Path,
    settings: WindowerSettings,
    pictures: Iterable[Picture] = (),
    span_us: int = 0,
    source: str = "",
    isolate: Callable[[Chunk], Chunk] | None = None,
) -> list[Path]:
    """Store each of the `moving_examples` as an `.npz`. Nothing is overwritten.

    The first picture that arrives in its second half goes beside it. `source` is the fingerprint
    of the recording that they come from, and `isolate` takes away what is not the object.
    """
    coming, picture = iter(pictures), None
    name, saved = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}", []  # type: ignore[var-annotated]
    for shot in moving_examples(chunks, settings, span_us):
        saved.append(folder / f"{name}-{len(saved):03}.npz")
        write_example(isolate(shot) if isolate else shot, saved[-1], source)
        middle_ns = shot.stamp_ns + 500 * (shot.end_us - shot.start_us)
        if not picture or picture.arrived_ns < middle_ns:
            picture = next((p for p in coming if p.arrived_ns >= middle_ns), None)
        if picture and picture.arrived_ns < middle_ns + 1000 * EXAMPLE_US:
            with draft_of(saved[-1].with_suffix(".png")) as draft:
                Image.fromarray(eight_bits(picture.pixels())).save(draft)
    if not saved:
        raise RecordingError(
            "nothing moved in that time, so nothing was stored.\nMove the object or the camera."
        )
    return saved


def moving_examples(
    chunks: Iterable[Chunk], settings: WindowerSettings, span_us: int = 0
) -> Iterator[Chunk]:
    """Each half second in which something moves, or each `span_us` from where motion starts."""

    def moves(shot: Chunk) -> bool:
        denoiser = Denoiser(shot.sensor, support_us=settings.support_us(Framing()))
        clean = denoiser.filter(shot.events)
        return judge(clean, settings.min_events, denoiser.flicker_during(clean)) == "moving"

    if not span_us:
        yield from filter(moves, _stretches(chunks, EXAMPLE_US))
        return
    pieces = _stretches(chunks, span_us // _PIECES)
    for first in filter(moves, pieces):
        events = Events.join([p.events for p in (first, *itertools.islice(pieces, _PIECES - 1))])
        events = events[events.t_us < first.start_us + span_us]
        if events.t_us[-1] - first.start_us >= span_us / 2:
            yield replace(first, events=events, end_us=int(events.t_us[-1]))


def write_example(shot: Chunk, file: Path, source: str = "") -> None:
    (x, y, on, t_us), (width, height) = shot.events.columns, shot.sensor
    with draft_of(file) as draft:
        np.savez_compressed(
            draft, x=x, y=y, p=on, t_us=t_us, width=width, height=height, source=source
        )


def in_takes(samples: Sequence[Sample], window_s: float) -> list[Sample]:
    """Taught examples, marked with their take, and joined until they fill a live window."""
    joined: list[Sample] = []
    most, end_us = max(round(1e6 * window_s / EXAMPLE_US), 1), 0
    for sample in samples:
        if not (named := _EXAMPLE.fullmatch(sample.path.name)):
            joined.append(sample)
            continue
        chunks, last = list(sample.open().chunks()), joined[-1] if joined else None
        follows = 0 <= chunks[0].start_us - end_us < EXAMPLE_US / 2
        if last and last.take == named[1] and follows and len(last.continued) + 1 < most:
            joined[-1] = last._replace(continued=(*last.continued, sample.path))
        else:
            joined.append(sample._replace(take=named[1]))
        end_us = chunks[-1].end_us
    return joined


def source_of(sample: Sample) -> str:
    """The fingerprint of the recording that a taught example came from, if any."""
    if not sample.take:
        return ""
    with np.load(sample.path) as arrays:
        return str(arrays["source"]) if "source" in arrays else ""


def _stretches(chunks: Iterable[Chunk], length_us: int) -> Iterator[Chunk]:
    """Of each stretch of that length, the first events."""

    def pieces() -> Iterator[tuple[tuple[int, int], Chunk]]:
        take, first_us = 0, None
        for chunk in chunks:
            if chunk.restarted:
                take, first_us = take + 1, None
            if len(events := chunk.events):
                first_us = int(events.t_us[0]) if first_us is None else first_us
                numbers = np.maximum.accumulate(events.t_us - first_us) // length_us
                for number in np.unique(numbers):
                    yield (take, number), replace(chunk, events=events[numbers == number])

    for _, group in itertools.groupby(pieces(), key=lambda piece: piece[0]):
        own, room = [], _MOST_EVENTS
        for _, chunk in group:
            own += [chunk.with_events(chunk.events[:room])] if room > 0 else []
            room -= len(chunk.events)
        shot = Chunk.of(Events.join([chunk.events for chunk in own]), own[0].sensor)
        yield replace(shot, stamp_ns=own[0].stamp_ns + 1000 * (shot.start_us - own[0].start_us))
