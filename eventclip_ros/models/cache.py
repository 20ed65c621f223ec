"""Features on disk, keyed by everything that went into them."""

import functools
import hashlib
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

_Input = TypeVar("_Input")
Features = NDArray[np.float32]


def cache_folder() -> Path:
    """Where downloads are indexed and features are kept. It is safe to delete."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("EVENTCLIP_CACHE") or home / "eventclip")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def content_of(planes: NDArray[np.uint8]) -> bytes:
    return repr(planes.shape).encode() + planes.tobytes()


def cached_features(
    encoder: str,
    inputs: Sequence[_Input],
    content: Callable[[_Input], bytes],
    encode: Callable[[Sequence[_Input]], Iterable[Features]],
) -> list[Features]:
    """A vector for each input. `encode` yields batches for the inputs that are new."""
    keys = [hashlib.sha256(encoder.encode() + b"\0" + content(item)).digest() for item in inputs]
    store = _store(cache_folder(), threading.get_ident())
    query = "SELECT key, value FROM features WHERE key = ?"
    found = dict(row for key in keys for row in store.execute(query, (key,)))
    missing = {key: item for key, item in zip(keys, inputs, strict=True) if key not in found}
    new_keys = iter(missing)
    for batch in encode(list(missing.values())) if missing else ():
        rows = [(next(new_keys), features.tobytes()) for features in batch]
        with store:
            store.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", rows)
        found.update(rows)
    return [np.frombuffer(found[key], np.float32) for key in keys]


@functools.cache
def _store(folder: Path, _thread: int) -> sqlite3.Connection:
    store = sqlite3.connect(folder / "features.sqlite", timeout=60)
    store.execute("PRAGMA journal_mode = WAL")
    store.execute("PRAGMA synchronous = NORMAL")
    store.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, value BLOB)")
    return store
