"""Events as Python programs hold them: a path, a structured array, or a dict of columns."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.recordings.files.columns import named_layout
from eventclip_ros.recordings.files.sized import sized_recording
from eventclip_ros.recordings.files.source import Source
from eventclip_ros.recordings.files.table import TableReader
from eventclip_ros.recordings.files.times import in_order
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.recording import ReadOptions, Recording
from eventclip_ros.spec.sensor import MAX_SIDE, Sensor
from eventclip_ros.support.errors import RecordingError, SettingError

AnyPath = str | os.PathLike[str]
AnyEvents = NDArray[Any] | Mapping[str, ArrayLike]
DTYPE = np.dtype([("x", np.int16), ("y", np.int16), ("p", np.bool_), ("t", np.int64)])


def read_events(
    path: AnyPath,
    *,
    sensor: Sequence[int] | None = None,
    topic: str | None = None,
    time_unit: str | None = None,
) -> NDArray[Any]:
    """All events of a bag or a camera's file: `x`, `y`, `p` (true for ON) and `t` in µs."""
    recording = open_recording(
        Path(path).expanduser(), ReadOptions(sensor_of(sensor), topic, time_unit)
    )
    parts = []
    for chunk in recording.chunks():
        parts.append(part := np.empty(len(chunk.events), DTYPE))
        part["x"], part["y"], part["p"], part["t"] = chunk.events.columns
    return np.concatenate(parts)


def sensor_of(size: Sequence[int] | None) -> Sensor | None:
    if size is None:
        return None
    sides = np.asarray(size)
    if sides.shape != (2,) or sides.dtype.kind not in "iu" or not Sensor(*sides).supported:
        raise SettingError(
            f"sensor: give (width, height), each from 1 to {MAX_SIDE} (got {size!r})"
        )
    return Sensor(*sides.tolist())


def recording_of(source: AnyPath | AnyEvents, options: ReadOptions) -> Recording:
    if isinstance(source, str | os.PathLike):
        return open_recording(Path(source).expanduser(), options)
    reader = ArrayReader(options.sensor, options.time_unit)
    if not len(events := reader.read(source)):
        raise RecordingError("there are no events")
    return sized_recording(Path("events"), Source("array", lambda: iter([events])), options)


class ArrayReader:
    """Checks a program's arrays, since the kernels trust what they are given."""

    def __init__(self, sensor: Sensor | None, unit: str | None) -> None:
        self._sensor, self._table = sensor, TableReader(unit, by_rate=False)

    def read(self, given: AnyEvents) -> Events:
        names = getattr(getattr(given, "dtype", None), "names", None)
        names = list(given) if isinstance(given, Mapping) else names
        if not names or not (layout := named_layout([str(name) for name in names])):
            raise RecordingError(
                "events must be a structured array or a dict, with x, y, p and t "
                f"(got {', '.join(map(str, names)) if names else type(given).__name__})"
            )
        events = self._table.read(
            [np.asarray(given[names[i]]) for i in layout.columns], layout.alone()
        )
        events = Events.join(list(in_order([events])))
        box = events.box()
        extent = Sensor(box.x + box.width, box.y + box.height)
        if self._sensor and (
            extent.width > self._sensor.width or extent.height > self._sensor.height
        ):
            raise RecordingError(f"events reach {extent}, which is off the {self._sensor} sensor")
        return events
