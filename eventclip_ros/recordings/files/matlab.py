"""MATLAB's `.mat`: a variable for each column, a struct of them, or one matrix."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from eventclip_ros.events.events import Events
from eventclip_ros.recordings.files.columns import Block, Layout, named_layout
from eventclip_ros.recordings.files.source import BLOCK, Source
from eventclip_ros.recordings.files.table import table_source
from eventclip_ros.recordings.recording import CutOffError, ReadOptions
from eventclip_ros.support.errors import RecordingError

# SciPy reads a variable only as a whole.
_MOST_BYTES = 10**9


def open_mat(path: Path, options: ReadOptions) -> Source:
    source = _open(path, options)._replace(format="MATLAB")
    with suppress(CutOffError):
        if not all(part.x.all() and part.y.all() for part in source.parts()):
            return source

    def from_0() -> Iterator[Events]:
        """With no 0 among its coordinates, it counts from 1."""
        return (Events.of(own.x - 1, own.y - 1, own.on, own.t_us) for own in source.parts())

    return source._replace(parts=from_0)


def _open(path: Path, options: ReadOptions) -> Source:
    with path.open("rb") as file:
        if scipy.io.matlab.matfile_version(file)[0] == 2:
            from eventclip_ros.recordings.files.hdf5 import open_hdf5

            return open_hdf5(path, options)
    if path.stat().st_size > _MOST_BYTES:
        raise RecordingError("it has over 1 GB, and would be loaded whole: save it with -v7.3")
    tables = dict(_tables(scipy.io.loadmat(path, simplify_cells=True), ""))
    if not tables:
        raise RecordingError("it has neither variables x, y, t and p nor a matrix of four columns")
    # An ATIS also saves its measurements of exposure, as EM.
    columns, layout = tables[
        "TD" if "TD" in tables and not options.topic else options.choose_topic(tables)
    ]

    def blocks() -> Iterator[Block]:
        longest = max(map(len, columns))
        return ([own[at : at + BLOCK] for own in columns] for at in range(0, longest, BLOCK))

    return table_source("MATLAB", blocks, layout, options.time_unit)


def _tables(value: Any, name: str) -> Iterator[tuple[str, tuple[Block, Layout | None]]]:
    if isinstance(value, np.ndarray) and value.ndim == 2 and min(value.shape) == 4:
        yield name, (list(value.T if value.shape[1] == 4 else value), None)
    elif isinstance(value, dict) and (layout := named_layout(list(value))):
        columns = [np.atleast_1d(list(value.values())[index]) for index in layout.columns]
        if len({len(column) for column in columns}) > 1:
            raise RecordingError("its columns x, y, t and p differ in length")
        if set(np.unique(columns[2]).tolist()) == {1, 2}:  # Counted from 1, too.
            columns[2] = columns[2] - 1
        yield name or "/", (columns, layout.alone())
    elif isinstance(value, dict):
        for key, own in value.items():
            yield from _tables(own, f"{name}.{key}".lstrip("."))
