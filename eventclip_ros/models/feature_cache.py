"""Features on disk, keyed by everything that went into them."""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from typing import TypeVar

import safetensors.torch

from eventclip_ros.models.features import Features
from eventclip_ros.support.cache import FEATURES_SHARE, cache_folder, limit_bytes, warn_of_cache

_Input = TypeVar("_Input")
_Result = TypeVar("_Result")


def cached_features(
    encoder: str,
    inputs: Sequence[_Input],
    content: Callable[[_Input], bytes],
    encode: Callable[[Sequence[_Input]], Iterable[Features]],
) -> list[Features]:
    """The features of each input. `encode` yields batches for the inputs that are new."""
    keys = [hashlib.sha256(encoder.encode() + b"\0" + content(item)).digest() for item in inputs]
    found = _attempt(_read, keys) or {}
    missing = {key: item for key, item in zip(keys, inputs, strict=True) if key not in found}
    new_keys = iter(missing)
    for batch in encode(list(missing.values())) if missing else ():
        rows = {next(new_keys): _serialised(features) for features in batch}
        _attempt(_write, rows)
        found |= rows
    return [Features.of(**safetensors.torch.load(found[key])) for key in keys]


def _serialised(features: Features) -> bytes:
    return safetensors.torch.save({k: x.clone() for k, x in vars(features).items() if x.numel()})


def _read(store: sqlite3.Connection, keys: Sequence[bytes]) -> dict[bytes, bytes]:
    query = "SELECT key, value FROM features WHERE key = ?"
    rows = (row for key in keys for row in store.execute(query, (key,)))
    # SQLite reads zeros where its last page was cut short, so each value begins with a checksum.
    return {key: value[4:] for key, value in rows if value and value[:4] == _checksum(value[4:])}


def _write(store: sqlite3.Connection, rows: dict[bytes, bytes]) -> None:
    with store:
        values = ((key, _checksum(value) + value) for key, value in rows.items())
        store.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", values)
        pages, free, size = (
            store.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        if (pages - free) * size > FEATURES_SHARE * limit_bytes():
            oldest_quarter = "SELECT (3 * min(rowid) + max(rowid)) / 4 FROM features"
            store.execute(f"DELETE FROM features WHERE rowid <= ({oldest_quarter})")


def _checksum(value: bytes) -> bytes:
    return zlib.crc32(value).to_bytes(4, "little")


def _attempt(
    action: Callable[[sqlite3.Connection, _Input], _Result], argument: _Input
) -> _Result | None:
    """None if the store is full, read-only or damaged. A damaged one is begun afresh."""
    file = cache_folder() / "features.sqlite"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(file, timeout=60)) as store:
            store.execute("PRAGMA synchronous = OFF")
            store.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, value BLOB)")
            return action(store, argument)
    except (OSError, sqlite3.OperationalError) as error:
        warn_of_cache(f"{file}: {error}")
    except sqlite3.DatabaseError as error:
        warn_of_cache(f"{file}: {error}")
        for part in file.parent.glob(f"{file.name}*"):
            with suppress(OSError):
                part.unlink()
    return None
