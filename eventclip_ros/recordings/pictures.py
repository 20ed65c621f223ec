"""The RGB that goes with a recording: its own, or a picture, a video or a folder of frames."""

import functools
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from eventclip_ros.frames.rgb.photo import crop_photo, eight_bits
from eventclip_ros.recordings.recording import Picture, Recording
from eventclip_ros.spec.sensor import Box, Sensor
from eventclip_ros.support.errors import PacketError, RecordingError
from eventclip_ros.support.subsampling import middles, thin_out

PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
VIDEOS = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".gif")
_STILL_EVERY_NS = 100_000_000

_log = logging.getLogger(__name__)


def with_rgb(recording: Recording, source: Path | None = None) -> Recording:
    """The recording with the pictures of `source`; else its own; else those of a partner."""
    path, given = recording.path, source
    source = source or _sidecars_in(path.parent, path.parent.stat().st_mtime_ns).get(path.stem)
    if source is None:
        return recording
    if not source.exists():
        raise RecordingError(f"{source} does not exist")

    def pictures() -> Iterator[Picture]:
        if not given and next(recording.pictures(), None):
            yield from recording.pictures()
            return
        start_ns = next(recording.chunks()).stamp_ns
        for t_ns, pixels in _timed(source, recording):
            yield Picture(start_ns + t_ns, start_ns + t_ns, pixels)

    return replace(recording, pictures=pictures)


def spread_pictures(recording: Recording, most: int) -> list[NDArray[Any]]:
    """The pixels of at most so many different pictures, evenly spread. Memory stays bounded."""
    kept = thin_out((picture.pixels for picture in recording.pictures()), 4 * most)
    return [pixels() for pixels in middles(list(dict.fromkeys(kept)), most)]


def pictures_within(
    pictures: Iterator[Picture], region: Box | None, sensor: Sensor
) -> Iterator[Picture]:
    """Cropped to the region of interest. If that cannot be done, there are none."""
    if region is None:
        yield from pictures
        return
    for picture in pictures:
        try:
            pixels = crop_photo(picture.pixels(), region, sensor)
        except PacketError as error:
            _log.warning("Events alone count: %s", error)
            return
        yield picture._replace(pixels=pixels.view)


def open_picture(path: Path) -> Image.Image:
    """Upright, in RGB, and on white where it is transparent."""
    try:
        with Image.open(path) as file:
            picture = ImageOps.exif_transpose(file)
            if picture.mode.startswith("I;16"):
                picture = Image.fromarray(eight_bits(np.asarray(picture)))
            layers = picture.convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        raise RecordingError(f"{path} cannot be read as a picture: {error}") from error
    return Image.alpha_composite(Image.new("RGBA", layers.size, "white"), layers).convert("RGB")


@functools.lru_cache(8)
def _sidecars_in(folder: Path, _changed_ns: int) -> dict[str, Path]:
    files = sorted(folder.iterdir())
    return {f.stem: f for kind in (PICTURES, VIDEOS) for f in files if f.suffix.lower() in kind}


def _timed(source: Path, recording: Recording) -> Iterator[tuple[int, Callable[[], NDArray[Any]]]]:
    """A video begins with the recording. Frames are spread over it, and a picture fills it."""
    if source.suffix.lower() in VIDEOS:
        from eventclip_ros.recordings.video import read_video

        yield from (
            (1000 * t_us, functools.partial(np.asarray, p)) for t_us, p in read_video(source)
        )
        return
    files = (
        [f for f in source.iterdir() if f.suffix.lower() in PICTURES]
        if source.is_dir()
        else [source]
    )
    files.sort(key=lambda file: [int(number) for number in re.findall(r"\d+", file.stem)])
    length_ns = 1000 * sum(chunk.end_us - chunk.start_us for chunk in recording.chunks())
    steps = max(len(files), length_ns // _STILL_EVERY_NS + 1) if files else 0
    loaders = [functools.partial(lambda f: np.asarray(open_picture(f)), file) for file in files]
    for step in range(steps):
        yield (2 * step + 1) * length_ns // (2 * steps), loaders[step * len(files) // steps]
