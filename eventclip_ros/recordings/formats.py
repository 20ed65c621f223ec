"""Opens a recording by its name, and reports what is wrong with it under that name."""

import hashlib
import importlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from eventclip_ros.events.events import Chunk
from eventclip_ros.recordings.files.sized import sized_recording
from eventclip_ros.recordings.recording import CutOffError, Picture, ReadOptions, Recording
from eventclip_ros.support.errors import RecordingError

# Readers are imported when they are needed, since each has libraries of its own.
_BAG = "bags.bag.open_bag"
READERS = {
    **dict.fromkeys((".db3", ".mcap", ".zstd", ".bag", ".active"), _BAG),
    ".raw": "files.prophesee.open_raw",
    ".dat": "files.prophesee.open_dat",
    ".aedat4": "files.faery_formats.open_aedat4",
    **dict.fromkeys((".aedat", ".aedat2"), "files.aedat2.open_aedat2"),
    ".es": "files.faery_formats.open_event_stream",
    ".bin": "files.atis.open_atis",
    **dict.fromkeys((".h5", ".hdf5"), "files.hdf5.open_hdf5"),
    ".npy": "files.arrays.open_npy",
    ".npz": "files.arrays.open_npz",
    ".mat": "files.matlab.open_mat",
    **dict.fromkeys((".txt", ".csv", ".tsv", ".zip", ".gz"), "files.text.open_text_events"),
}
_AEDAT_READERS = {
    b"#!AER-DAT2": READERS[".aedat"],
    b"#!AER-DAT3": "files.aedat3.open_aedat3",
    b"#!AER-DAT4": READERS[".aedat4"],
}

_log = logging.getLogger(__name__)


def open_recording(path: Path, options: ReadOptions | None = None) -> Recording:
    """Open a bag or a camera's file. Here and while it is read, all trouble is a RecordingError."""
    options = options or ReadOptions()
    if not path.exists():
        raise RecordingError(f"{path} does not exist")
    with _blamed_on(path):
        module, _, function = _reader_of(path).rpartition(".")
        opened = getattr(importlib.import_module(f"{__package__}.{module}"), function)(
            path, options
        )
        recording = (
            opened if isinstance(opened, Recording) else sized_recording(path, opened, options)
        )

    def chunks() -> Iterator[Chunk]:
        count, span_us = 0, 0
        with _blamed_on(path):
            try:
                for chunk in recording.chunks():
                    count, span_us = (
                        count + len(chunk.events),
                        span_us + chunk.end_us - chunk.start_us,
                    )
                    yield chunk
            except CutOffError as error:
                if count:
                    _log.warning(
                        "%s is cut off: read %s events (%.3f s); %s",
                        path,
                        f"{count:,}",
                        span_us / 1e6,
                        error,
                    )
            if not count:
                raise RecordingError("it holds no events")

    def pictures() -> Iterator[Picture]:
        with _blamed_on(path), suppress(CutOffError):
            yield from recording.pictures()

    return replace(recording, chunks=chunks, pictures=pictures)


def _reader_of(path: Path) -> str:
    suffix = path.suffix.lower()
    if path.is_dir():
        return _BAG
    if suffix not in READERS:
        raise RecordingError(f"it is no recording, whose name would end in {', '.join(READERS)}")
    if suffix.startswith(".aedat"):
        with path.open("rb") as file:
            version = file.read(10)
        if version not in _AEDAT_READERS:
            raise RecordingError(f"it begins with {version!r}, so it is none of AEDAT 2, 3 and 4")
        return _AEDAT_READERS[version]
    return READERS[suffix]


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except (ImportError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except UnicodeDecodeError as error:
        raise RecordingError(f"{path}: its text is not UTF-8; save it as that") from error
    except RecordingError as error:
        raise RecordingError(f"{path}: {error}") from error
    # A damaged file makes each library fail in its own way, and a Rust panic is no Exception.
    except BaseException as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise RecordingError(f"{path} cannot be read: {cause}") from error


def fingerprint(path: Path) -> str:
    """Tells a recording from others under any name, by its size and its first bytes."""
    digest = hashlib.sha256()
    for file in sorted(f for f in path.iterdir() if f.is_file()) if path.is_dir() else [path]:
        with file.open("rb") as stream:
            digest.update(b"%d" % file.stat().st_size + stream.read(1 << 16))
    return digest.hexdigest()[:12]
