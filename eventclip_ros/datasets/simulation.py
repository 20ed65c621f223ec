"""From pictures and videos to a bag of simulated events, with RGB and annotations."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image

from eventclip_ros.datasets.annotations import Interval, write_annotations
from eventclip_ros.datasets.folders import visible_in
from eventclip_ros.datasets.samples import Sample
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.events.simulator import SimulatedCamera, View, circle_over, fill_sensor, hold
from eventclip_ros.recordings.bags.writer import BagWriter
from eventclip_ros.recordings.pictures import PICTURES, VIDEOS, open_picture
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.atomic import draft_of
from eventclip_ros.support.errors import RecordingError

ANNOTATIONS = "annotations.csv"

# A fixed date, so that the same command writes the same bag.
_START_NS = 1_700_000_000 * 10**9
_RGB_PERIOD_US = 100_000


def find_scenes(source: Path) -> list[Sample]:
    """A file is labelled by its name, and a file in a subfolder by that folder's."""
    if not source.exists():
        raise RecordingError(f"{source} does not exist")
    scenes = []
    for entry in visible_in(source) if source.is_dir() else [source]:
        files = visible_in(entry) if entry.is_dir() else [entry]
        label = entry.name if entry.is_dir() else entry.stem
        scenes += [
            Sample(file, label) for file in files if file.suffix.lower() in PICTURES + VIDEOS
        ]
    if not scenes:
        raise RecordingError(f"{source} has no picture or video: {' '.join(PICTURES + VIDEOS)}")
    return scenes


def simulate_bag(
    scenes: Iterable[Sample],
    folder: Path,
    camera: SimulatedCamera,
    *,
    seconds: float,
    pause_s: float,
) -> list[Interval]:
    """Show each scene in turn, after a pause before a blank wall. A video keeps its own length."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise RecordingError(f"{folder} exists already: give a new folder as --out")
    stream, intervals = Packetizer(start_ns=_START_NS), []
    wall = Image.new("RGB", camera.sensor, "grey")
    with draft_of(folder) as draft, BagWriter(draft) as bag:

        def with_rgb(views: Iterable[View]) -> Iterator[View]:
            start_us, due_us = stream.now_us, 0
            for view, following in itertools.pairwise(itertools.chain(views, [None])):
                assert view is not None
                if view[0] >= due_us and following:  # The last instant is the next scene's first.
                    bag.add_image(_START_NS + 1000 * (start_us + view[0]), view[1])
                    due_us = (view[0] // _RGB_PERIOD_US + 1) * _RGB_PERIOD_US
                yield view

        def record(views: Iterable[View]) -> None:
            for packet in stream.play(camera.watch(with_rgb(views))):
                bag.add_packet(packet)

        for path, label, *_ in scenes:
            record(hold(wall, pause_s))
            start_us = stream.now_us
            record(_views(path, camera.sensor, seconds))
            if stream.now_us == start_us:
                raise RecordingError(f"{path} is too short to make any event")
            intervals.append(Interval(start_us / 1e6, stream.now_us / 1e6, label))
        record(hold(wall, pause_s))
        write_annotations(draft / ANNOTATIONS, intervals)
    return intervals


def _views(path: Path, sensor: Sensor, seconds: float) -> Iterator[View]:
    if path.suffix.lower() in VIDEOS:
        from eventclip_ros.recordings.video import read_video

        return ((t_us, fill_sensor(picture, sensor)) for t_us, picture in read_video(path))
    return circle_over(open_picture(path), sensor, seconds)
