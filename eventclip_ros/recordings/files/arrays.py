"""NumPy's `.npy` and `.npz`, streamed, and never unpickled."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.recordings.files.columns import Block, named_layout
from eventclip_ros.recordings.files.source import BLOCK, Source
from eventclip_ros.recordings.files.table import table_source
from eventclip_ros.recordings.recording import CutOffError, ReadOptions
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import RecordingError

_MOST_ROW_BYTES = 256


class _Array(NamedTuple):
    """An `.npy` that can be opened several times at once, and where its data begin."""

    open: Callable[[], AbstractContextManager[IO[bytes]]]
    shape: tuple[int, ...]
    by_columns: bool
    dtype: np.dtype[Any]
    offset: int

    def rows(self, total: int, width: int, first_item: int = 0) -> Iterator[NDArray[Any]]:
        """Blocks [rows, width]."""
        size = width * self.dtype.itemsize
        if not 0 < size <= _MOST_ROW_BYTES:
            raise RecordingError(f"an array of shape {self.shape} is no table of x, y, t and p")
        with self.open() as file:
            file.seek(self.offset + first_item * self.dtype.itemsize)
            for start in range(0, total, BLOCK):
                wanted = min(BLOCK, total - start)
                count = len(data := file.read(wanted * size)) // size
                yield np.frombuffer(data, self.dtype, count * width).reshape(count, width)
                if count < wanted:
                    raise CutOffError(
                        f"{total - start - count:,} of its {total:,} events are missing"
                    )


def open_npy(path: Path, options: ReadOptions) -> Source:
    return _table(_array(lambda: path.open("rb")), options)


def open_npz(path: Path, options: ReadOptions) -> Source:
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]

    @contextmanager
    def member(name: str) -> Iterator[IO[bytes]]:
        with zipfile.ZipFile(path) as archive, archive.open(f"{name}.npy") as file:
            yield file

    def array(name: str) -> _Array:
        return _array(partial(member, name))

    if layout := named_layout(names):
        columns = [array(names[index]) for index in layout.columns]
        if len({math.prod(own.shape) for own in columns}) > 1 or any(
            sum(side > 1 for side in own.shape) > 1 for own in columns
        ):
            shapes = ", ".join(str(list(own.shape)) for own in columns)
            raise RecordingError(f"its columns x, y, p and t differ in length: {shapes}")

        def blocks() -> Iterator[Block]:
            return _side_by_side([own.rows(math.prod(own.shape), 1) for own in columns])

        source = table_source("NumPy", blocks, layout.alone(), options.time_unit)
    else:
        tables = [name for name in names if name.lower().startswith("event")] or names
        source = _table(array(options.choose_topic(tables)), options)
    if not {"width", "height"} <= set(names):
        return source
    sides = (int(next(array(side).rows(1, 1)).item()) for side in ("width", "height"))
    return source._replace(sensor=Sensor(*sides))


def columns_of(rows: NDArray[Any]) -> Block:
    """The columns of a structured array, or of a matrix with a row for each event."""
    return [rows[name].ravel() for name in rows.dtype.names] if rows.dtype.names else list(rows.T)


def _array(open_file: Callable[[], AbstractContextManager[IO[bytes]]]) -> _Array:
    formats = np.lib.format
    with open_file() as file:
        first_version = formats.read_magic(file) == (1, 0)
        read = formats.read_array_header_1_0 if first_version else formats.read_array_header_2_0
        array = _Array(open_file, *read(file), file.tell())
    if array.dtype.hasobject:
        raise RecordingError("it holds pickled objects, which are never loaded: save plain arrays")
    return array


def _table(array: _Array, options: ReadOptions) -> Source:
    shape, by_columns, names = array.shape, array.by_columns, array.dtype.names
    if len(shape) == 2 and shape[0] == 4 != shape[1]:
        shape, by_columns = shape[::-1], not by_columns
    if len(shape) != (1 if names else 2) or math.prod(shape[1:]) > _MOST_ROW_BYTES:
        raise RecordingError(f"an array of shape {shape} is no table of x, y, t and p")
    total, width = shape[0], math.prod(shape[1:])

    def blocks() -> Iterator[Block]:
        if by_columns and not names:
            return _side_by_side([array.rows(total, 1, n * total) for n in range(width)])
        return map(columns_of, array.rows(total, width))

    return table_source("NumPy", blocks, named_layout(names or ()), options.time_unit)


def _side_by_side(columns: list[Iterator[NDArray[Any]]]) -> Iterator[Block]:
    """Of a file that was cut off, only the rows that every column has."""
    for block in zip(*columns, strict=True):
        yield [column[: min(map(len, block)), 0] for column in block]
