"""Files and folders that appear whole or not at all, also across a power cut."""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

UNFINISHED = ".unfinished"
"""Ends the name of the folder in which a file or folder is being written."""


@contextmanager
def draft_of(target: Path, check: Callable[[], None] = lambda: None) -> Iterator[Path]:
    """A path to write, which replaces `target` if the block succeeds and is removed if not.

    Writers of one target take turns, and each clears away what a killed one left. `check` may
    refuse at the last moment.
    """
    target = target.resolve()
    scratch = target.with_name(target.name + UNFINISHED)
    draft, old = scratch / "new" / target.name, scratch / "old"

    def clear() -> None:
        if old.exists() and not target.exists():
            old.rename(target)
        for folder in (draft.parent, old):
            shutil.rmtree(folder, ignore_errors=True)

    with locked(scratch):
        try:
            clear()
            draft.parent.mkdir()
            yield draft
            _settle(draft)
            check()
            if draft.is_dir() and target.is_dir():  # Only an empty folder can be renamed over.
                target.rename(old)
            draft.replace(target)
            _sync(target.parent)
        except OSError as error:
            # A draft within this one has named a path that is about to vanish.
            cause = error.__cause__ if error.errno is None else error
            if not isinstance(cause, OSError) or cause.errno is None:
                raise
            raise OSError(f"{target} cannot be written: {cause.strerror}") from cause
        finally:
            clear()


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Make the folder, and keep other processes out. If it is left empty, it is removed.

    Without `wait`, a folder in use raises BlockingIOError.
    """
    file = folder / "lock"
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = file.open("a")
        except FileNotFoundError:  # Its last holder has just removed the folder.
            continue
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            if not os.fstat(lock.fileno()).st_nlink:
                continue
            try:
                yield
            finally:
                file.unlink(missing_ok=True)
                with suppress(OSError):
                    folder.rmdir()
            return


def _settle(draft: Path) -> None:
    """Sync everything, and give it the umask's modes, which some libraries ignore."""
    mode = draft.parent.stat().st_mode & 0o666
    for path in (*(draft.rglob("*") if draft.is_dir() else ()), draft):
        if not path.is_symlink():
            if path.is_file() and path.stat().st_mode & 0o666 != mode:
                path.chmod(mode)
            _sync(path)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
