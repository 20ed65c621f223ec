"""HDF5 with a data set for each column, as in DSEC, or with one table, as in MVSEC."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401 (registers Blosc, with which DSEC is compressed)

from eventclip_ros.events.events import Events
from eventclip_ros.recordings.files.arrays import columns_of
from eventclip_ros.recordings.files.source import BLOCK, Source
from eventclip_ros.recordings.files.table import Layout, named_layout, table_events
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.support.errors import RecordingError

_MVSEC = Layout((0, 1, 3, 2), "s")
_METAVISION_FILTER = 0x8ECF


def open_hdf5(path: Path, options: ReadOptions) -> Source:
    with h5py.File(path, "r") as file:
        names = ["/"]
        file.visit(names.append)
        streams = [name for name in names if _holds_events(file[name])]
    if not streams:
        raise RecordingError("it has neither data sets x, y, t and p nor a table named events")
    stream = options.choose_topic(streams)

    def parts() -> Iterator[Events]:
        with h5py.File(path, "r") as file:
            offset_us = int(file["t_offset"][()].item()) if "t_offset" in file else 0
            for events in _events(file[stream], options.time_unit):
                yield events.shifted(offset_us)

    return Source("HDF5", parts)


def _holds_events(node: Any) -> bool:
    if isinstance(node, h5py.Group):
        return named_layout(list(node)) is not None
    if not isinstance(node, h5py.Dataset) or not node.name.endswith("/events"):
        return False
    return bool(named_layout(node.dtype.names or ())) or node.shape[1:] == (4,)


def _events(node: Any, unit: str | None) -> Iterator[Events]:
    if isinstance(node, h5py.Group) and (layout := named_layout(list(node))):
        columns = [node[list(node)[i]] for i in layout.columns]
        if len({len(column) for column in columns}) > 1:
            raise RecordingError("its columns x, y, t and p differ in length")
        blocks = ([c[i : i + BLOCK] for c in columns] for i in range(0, len(columns[0]), BLOCK))
        return table_events(blocks, Layout((0, 1, 2, 3), layout.unit), unit)
    if node.id.get_create_plist().get_filter_by_id(_METAVISION_FILTER):
        raise RecordingError("it is compressed with Metavision's own codec: give the .raw file")
    mvsec = _MVSEC if node.name.startswith("/davis/") and not node.dtype.names else None
    rows = (columns_of(node[i : i + BLOCK]) for i in range(0, len(node), BLOCK))
    return table_events(rows, mvsec or named_layout(node.dtype.names or ()), unit)
