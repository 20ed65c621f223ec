"""HDF5 with a data set for each column, as in DSEC, or with one table, as in MVSEC."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401 (registers Blosc, with which DSEC is compressed)
import numpy as np

from eventclip_ros.events.events import Events
from eventclip_ros.recordings.files.arrays import columns_of
from eventclip_ros.recordings.files.columns import Block, Layout, named_layout
from eventclip_ros.recordings.files.source import BLOCK, Source
from eventclip_ros.recordings.files.table import table_source
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import RecordingError

_MVSEC = Layout((0, 1, 3, 2), "s")
_METAVISION_FILTER = 0x8ECF
_MOST_EVENTS = 10**11
_SIZES = ("sensor_resolution", "resolution", "sensor_size", "geometry", "calib/resolution")


def open_hdf5(path: Path, options: ReadOptions) -> Source:
    with h5py.File(path, "r") as file:
        names = ["/"]
        file.visit(names.append)
        if not (streams := [name for name in names if _holds_events(file[name])]):
            raise RecordingError("it has neither data sets x, y, t and p nor a table named events")
        node = file[options.choose_topic(streams)]
        layout, sets = _layout_of(node)
        count, sensor = _stored_rows(sets), _sensor_of(node)
        offset_us = int(file["t_offset"][()].item()) if "t_offset" in file else 0
        if layout and "t_offset" in file:  # As in DSEC.
            layout = layout._replace(unit=layout.unit or "us")
        set_names, is_table = [own.name for own in sets], isinstance(node, h5py.Dataset)

    def blocks() -> Iterator[Block]:
        with h5py.File(path, "r") as file:
            own = [file[name] for name in set_names]
            for start in range(0, count, BLOCK):
                rows = slice(start, min(start + BLOCK, count))
                if is_table:
                    yield columns_of(own[0][rows])
                else:  # MATLAB saves a column as one row.
                    yield [(c[0, rows] if c.size > len(c) else c[rows]).ravel() for c in own]

    source = table_source("HDF5", blocks, layout, options.time_unit)

    def parts() -> Iterator[Events]:
        return (events.shifted(offset_us) for events in source.parts())

    return source._replace(parts=parts, sensor=sensor)


def _holds_events(node: Any) -> bool:
    if isinstance(node, h5py.Group):
        return named_layout(list(node)) is not None
    if not isinstance(node, h5py.Dataset) or not node.name.endswith("/events"):
        return False
    return bool(named_layout(node.dtype.names or ())) or node.shape[1:] == (4,)


def _layout_of(node: Any) -> tuple[Layout | None, list[Any]]:
    """Also the data sets to read."""
    if isinstance(node, h5py.Group) and (layout := named_layout(list(node))):
        columns = [node[list(node)[i]] for i in layout.columns]
        if len({column.size for column in columns}) > 1:
            raise RecordingError("its columns x, y, t and p differ in length")
        return layout.alone(), columns
    if node.id.get_create_plist().get_filter_by_id(_METAVISION_FILTER):
        raise RecordingError(
            "it is compressed with Metavision's own codec.\n"
            "Give the .raw file, or convert it with metavision_file_to_csv."
        )
    mvsec = _MVSEC if node.name.startswith("/davis/") and not node.dtype.names else None
    return mvsec or named_layout(node.dtype.names or ()), [node]


def _stored_rows(sets: list[Any]) -> int:
    """A data set can be far longer than what was ever written to it."""
    claimed = max(sets[0].shape) if len(sets) > 1 else len(sets[0])
    if claimed > _MOST_EVENTS:
        raise RecordingError(f"it claims {claimed:,} events, and the limit is {_MOST_EVENTS:,}")
    shares = (
        own.id.get_num_chunks() * math.prod(own.chunks) / max(own.size, 1)
        if own.chunks
        else float(own.is_virtual or own.id.get_storage_size() > 0)
        for own in sets
    )
    return min(math.ceil(max(shares) * claimed), claimed)


def _sensor_of(node: Any) -> Sensor | None:
    """From the nearest attributes or small data sets that give a size."""

    def numbers(name: str) -> list[int]:
        value = node.attrs.get(name)
        if (
            value is None
            and isinstance(node, h5py.Group)
            and getattr(node.get(name), "size", 9) <= 3
        ):
            value = node[name][()]
        return [int(n) for n in re.findall(r"(\d+)(?:\.0)?", str(np.asarray(value).tolist()))]

    if len(sides := numbers("width") + numbers("height")) == 2:
        return Sensor(*sides)
    for name in _SIZES:
        if len(sides := numbers(name)[:2]) == 2:  # Writers differ in the order.
            return Sensor(max(sides), min(sides))
    return None if node.name == "/" else _sensor_of(node.parent)
