"""Opens a recording by its name."""

import logging
from pathlib import Path

from eventclip_ros.events.events import Chunk
from eventclip_ros.recordings.atis import read_atis
from eventclip_ros.recordings.recording import ReadOptions, Recording
from eventclip_ros.spec.errors import RecordingError
from eventclip_ros.spec.sensor import smallest_known_sensor

_log = logging.getLogger(__name__)


def open_recording(path: Path, options: ReadOptions | None = None) -> Recording:
    options = options or ReadOptions()
    if not path.exists():
        raise RecordingError(f"{path} does not exist")
    if path.is_dir() or path.suffix.lower() in (".db3", ".mcap"):
        from eventclip_ros.recordings.bag import read_bag

        return Recording(path, "ROS 2 bag", lambda: read_bag(path, options))
    if path.suffix.lower() != ".bin":
        raise RecordingError(f"{path} is neither a ROS 2 bag nor an ATIS .bin file")
    width = height = 1
    for events in read_atis(path):
        box = events.box()
        width, height = max(width, box.x + box.width), max(height, box.y + box.height)
    sensor = options.sensor or smallest_known_sensor(width, height)
    if sensor is None or width > sensor.width or height > sensor.height:
        raise RecordingError(
            f"{path} has events up to {width}x{height}; give that or more as --sensor"
        )
    if not options.sensor:
        _log.info("%s gives no sensor size: taking %s (--sensor overrides)", path.name, sensor)
    return Recording(path, "ATIS", lambda: (Chunk.of(e, sensor) for e in read_atis(path) if len(e)))
