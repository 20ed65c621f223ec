"""The cache's folder. Nothing in it is needed: what is damaged is made again, or done without."""

import functools
import hashlib
import json
import logging
import os
import shutil
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import safetensors

from eventclip_ros.support.atomic import locked
from eventclip_ros.support.errors import SettingError

FEATURES_SHARE = 0.2
"""Of the size limit. Converted towers and unfinished training runs have the rest."""

_warned: set[Path] = set()
_log = logging.getLogger(__name__)


def cache_folder() -> Path:
    """It may not exist, and may be read-only."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("EVENTCLIP_CACHE") or home / "eventclip")


@functools.cache
def stand_in() -> tempfile.TemporaryDirectory[str]:
    """For what must be a file while the cache cannot be written. It ends with the process."""
    return tempfile.TemporaryDirectory(prefix="eventclip-")


def limit_bytes() -> float:
    given = os.environ.get("EVENTCLIP_CACHE_GB") or "10"
    try:
        return 1e9 * float(given)
    except ValueError as error:
        raise SettingError(f"EVENTCLIP_CACHE_GB: {given!r} is no number") from error


def warn_of_cache(cause: object) -> None:
    """Only the first trouble is reported, since one cause usually spoils many files."""
    if (folder := cache_folder()) not in _warned:
        _warned.add(folder)
        _log.warning("The cache is damaged or cannot be written, so work is redone: %s", cause)


def is_whole(file: Path) -> bool:
    """Whether a file exists and, if its format can tell, was not cut short."""
    try:
        if file.suffix == ".safetensors":
            safetensors.safe_open(file, "np")
        elif file.suffix == ".json":
            json.loads(file.read_bytes())
        elif file.suffix == ".npz":
            zipfile.ZipFile(file).close()
    except FileNotFoundError:
        return False
    except (OSError, ValueError, zipfile.BadZipFile, safetensors.SafetensorError):
        warn_of_cache(f"{file} cannot be read")
        return False
    return file.exists()


@functools.cache
def code_hash(*folders: str) -> str:
    """Changes with the source in these folders of the package, and so keys what that code made."""
    root = Path(__file__).parents[1]
    files = sorted(file for folder in folders for file in (root / folder).rglob("*.py"))
    if not files:
        raise FileNotFoundError(f"no source in {folders}")
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def trim_cache() -> None:
    """Remove the towers and runs that were used longest ago, until the rest is within the limit."""
    room = (1 - FEATURES_SHARE) * limit_bytes()
    with suppress(OSError):  # Another process may be trimming, too.
        entries = [*cache_folder().glob("towers/*"), *cache_folder().glob("runs/*")]
        for entry in sorted(entries, key=lambda entry: -entry.stat().st_mtime):
            room -= sum(path.stat().st_size for path in (entry, *entry.rglob("*")))
            if room < 0 and entry.is_file():
                entry.unlink()
            elif room < 0:
                with suppress(BlockingIOError), locked(entry, wait=False):
                    shutil.rmtree(entry)
