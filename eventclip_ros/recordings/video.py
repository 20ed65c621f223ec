"""Video files, through PyAV."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from PIL import Image

from eventclip_ros.support.atomic import draft_of
from eventclip_ros.support.errors import RecordingError


def read_video(path: Path) -> Iterator[tuple[int, Image.Image]]:
    """Upright RGB pictures, each with its time in µs from the first."""
    try:
        with path.open("rb") as file, av.open(file, "r") as container:
            first_s = None
            for number, frame in enumerate(container.decode(video=0)):
                t_s = number / 25 if frame.time is None else frame.time
                first_s = t_s if first_s is None else first_s
                picture = Image.fromarray(frame.to_ndarray(format="rgb24"))
                yield round(1e6 * (t_s - first_s)), picture.rotate(frame.rotation, expand=True)
    except (av.FFmpegError, IndexError) as error:
        raise RecordingError(f"{path} cannot be read as a video: {error}") from error


@contextmanager
def video_writer(path: Path, rate_hz: float) -> Iterator[Callable[[float, Image.Image], None]]:
    """A function that adds a picture at a time in seconds to an H.264 video."""
    if path.suffix.lower() not in (".mp4", ".mkv", ".mov"):
        raise RecordingError(f"video: the name {path.name} must end in .mp4, .mkv or .mov")
    with draft_of(path) as draft, av.open(str(draft), "w") as container:
        stream = container.add_stream("h264", rate=Fraction(rate_hz).limit_denominator(1000))
        last = -1

        def add(t_s: float, picture: Image.Image) -> None:
            nonlocal last
            if last < 0:
                stream.width, stream.height = picture.size
            frame = av.VideoFrame.from_image(picture)  # type: ignore[no-untyped-call, unused-ignore]
            frame.pts = last = max(round(t_s * rate_hz), last + 1)
            container.mux(stream.encode(frame))

        yield add
        container.mux(stream.encode())
