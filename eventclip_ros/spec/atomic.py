"""Files and folders that appear whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """A path to write, which replaces `target` if the block succeeds and is removed if not."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}-") as scratch:
        draft, old = Path(scratch, "new", target.name), Path(scratch, "old")
        draft.parent.mkdir()
        yield draft
        try:
            if draft.is_dir() and target.is_dir():  # Only an empty folder can be renamed over.
                target.rename(old)
            draft.replace(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
