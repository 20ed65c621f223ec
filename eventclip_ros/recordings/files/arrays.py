"""NumPy's `.npy` and `.npz`, streamed, and never unpickled."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.recordings.files.source import BLOCK, Source
from eventclip_ros.recordings.files.table import Block, Layout, named_layout, table_events
from eventclip_ros.recordings.recording import CutOffError, ReadOptions
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import RecordingError


def open_npy(path: Path, options: ReadOptions) -> Source:
    def parts() -> Iterator[Events]:
        with path.open("rb") as file:
            yield from _array_events(file, options)

    return Source("NumPy", parts)


def open_npz(path: Path, options: ReadOptions) -> Source:
    with np.load(path, allow_pickle=False) as arrays:
        names = list(arrays)
        sized = {"width", "height"} <= set(names)
        sensor = (
            Sensor(int(arrays["width"].item()), int(arrays["height"].item())) if sized else None
        )
    layout = named_layout(names)
    tables = [name for name in names if name.lower().startswith("event")] or names

    def parts() -> Iterator[Events]:
        with zipfile.ZipFile(path) as archive, ExitStack() as stack:
            if layout is None:
                with archive.open(f"{options.choose_topic(tables)}.npy") as file:
                    yield from _array_events(file, options)
                return
            files = [stack.enter_context(archive.open(f"{names[i]}.npy")) for i in layout.columns]
            columns = [(rows.ravel() for rows in _rows(file, *_header(file))) for file in files]
            blocks = zip(*columns, strict=True)
            yield from table_events(blocks, Layout((0, 1, 2, 3), layout.unit), options.time_unit)

    return Source("NumPy", parts, sensor)


def columns_of(rows: NDArray[Any]) -> Block:
    """The columns of a structured array, or of a matrix with a row for each event."""
    return [rows[name] for name in rows.dtype.names] if rows.dtype.names else list(rows.T)


def _array_events(file: IO[bytes], options: ReadOptions) -> Iterator[Events]:
    shape, by_columns, dtype = _header(file)
    if len(shape) != (1 if dtype.names else 2):
        raise RecordingError(f"an array of shape {shape} is no table of x, y, t and p")
    if len(shape) == 2 and shape[0] == 4 != shape[1]:
        shape, by_columns = shape[::-1], not by_columns
    layout = named_layout(dtype.names) if dtype.names else None
    blocks = map(columns_of, _rows(file, shape, by_columns, dtype))
    return table_events(blocks, layout, options.time_unit)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    formats = np.lib.format
    first_version = formats.read_magic(file) == (1, 0)
    read = formats.read_array_header_1_0 if first_version else formats.read_array_header_2_0
    shape, by_columns, dtype = read(file)
    if dtype.hasobject:
        raise RecordingError("it holds pickled objects, which are never loaded: save plain arrays")
    return shape, by_columns, dtype


def _rows(
    file: IO[bytes], shape: tuple[int, ...], by_columns: bool, dtype: np.dtype[Any]
) -> Iterator[NDArray[Any]]:
    if by_columns:  # No row is whole before the last column, so there is nothing to stream.
        yield np.frombuffer(file.read(), dtype).reshape(shape, order="F")
        return
    total, width = shape[0] if shape else 1, math.prod(shape[1:])
    for start in range(0, total, BLOCK):
        wanted = min(BLOCK, total - start)
        data = file.read(wanted * width * dtype.itemsize)
        count = len(data) // (width * dtype.itemsize)
        yield np.frombuffer(data, dtype, count * width).reshape(count, *shape[1:])
        if count < wanted:
            raise CutOffError(f"{total - start - count:,} of its {total:,} events are missing")
