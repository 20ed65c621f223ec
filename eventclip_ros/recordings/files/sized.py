"""From a file's events to chunks on a sensor of a known size."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.recordings.files.source import Source
from eventclip_ros.recordings.recording import CutOffError, ReadOptions, Recording
from eventclip_ros.spec.sensor import MAX_SIDE, Box, Sensor, smallest_known_sensor
from eventclip_ros.support.errors import RecordingError

_KEPT_EVENTS = 2_000_000
# A few events off the sensor are damage. More mean that the size is wrong.
_MOST_OFF_SENSOR = 0.001

_log = logging.getLogger(__name__)


def sized_recording(path: Path, source: Source, options: ReadOptions) -> Recording:
    known = options.sensor or source.sensor
    sensor, kept = (known, None) if known else _assume_sensor(source)
    if not sensor.supported:
        raise RecordingError(f"its sensor of {sensor} is outside 1x1 to {MAX_SIDE}x{MAX_SIDE}")

    def chunks() -> Iterator[Chunk]:
        total = skipped = 0
        for events in filter(len, kept or source.parts()):
            total += len(events)
            extent = _extent(events)
            if extent.width > sensor.width or extent.height > sensor.height:
                skipped += len(events) - len(events := events.cropped(Box(0, 0, *sensor)))
                if skipped > max((0.5 if source.rectified else _MOST_OFF_SENSOR) * total, 1):
                    raise RecordingError(f"events reach {extent}, beyond {sensor}: give --sensor")
            if len(events):
                yield Chunk.of(_upright(events, sensor, source.mirrored), sensor)
        if skipped:
            _log.warning("%s: skipped %d events off the %s sensor", path, skipped, sensor)

    return Recording(
        path,
        source.format,
        chunks,
        pictures=source.pictures,
        assumed_sensor=None if known else sensor,
        assumed_unit=source.assumed_unit,
    )


def _upright(events: Events, sensor: Sensor, mirrored: str) -> Events:
    x = np.uint16(sensor.width - 1) - events.x if "x" in mirrored else events.x
    y = np.uint16(sensor.height - 1) - events.y if "y" in mirrored else events.y
    return Events(x, y, events.on, events.t_us)


def _extent(events: Events) -> Sensor:
    return Sensor(int(events.x.max()) + 1, int(events.y.max()) + 1)


def _assume_sensor(source: Source) -> tuple[Sensor, list[Events] | None]:
    """The smallest known sensor that fits, and a small whole file's events, to read it once."""
    extent, total, parts, whole = Sensor(1, 1), 0, [], False
    with suppress(CutOffError):  # Reading it again will report that.
        for events in filter(len, source.parts()):
            extent = Sensor(*map(max, extent, _extent(events)))
            if (total := total + len(events)) <= _KEPT_EVENTS:
                parts.append(events)
        whole = total <= _KEPT_EVENTS
    if (sensor := smallest_known_sensor(*extent)) is None:
        raise RecordingError(f"its events reach {extent}, beyond every known sensor: give --sensor")
    return sensor, parts if whole else None
