import errno
import os
import subprocess
import sys

import pytest

from eventclip_ros.support.atomic import draft_of

KILLED = """
import os, sys
from pathlib import Path
from eventclip_ros.support.atomic import draft_of

def die(*_):
    os.kill(os.getpid(), 9)

with draft_of(Path(sys.argv[1])) as draft:
    draft.mkdir()
    (draft / "file").write_text("half")
    if sys.argv[2] == "writing":
        die()
    Path.replace = die
"""


@pytest.mark.parametrize("moment", ["writing", "swapping"])
def test_a_killed_writer_leaves_nothing_hidden_and_the_next_one_tidies_up(tmp_path, moment):
    (target := tmp_path / "model").mkdir()
    (target / "file").write_text("old")
    assert subprocess.run([sys.executable, "-c", KILLED, target, moment]).returncode == -9
    assert not list(tmp_path.glob(".*"))
    with pytest.raises(KeyboardInterrupt), draft_of(target):
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [target]
    assert (target / "file").read_text() == "old"


def test_every_file_is_synced_and_follows_the_umask(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    before = os.umask(0o027)
    try:
        with draft_of(tmp_path / "model") as draft:
            draft.mkdir()
            (draft / "private").touch(0o600)
    finally:
        os.umask(before)
    paths = (tmp_path / "model/private", tmp_path / "model", tmp_path)
    assert [path.stat().st_mode & 0o777 for path in paths[:2]] == [0o640, 0o750]
    assert synced == [path.stat().st_ino for path in paths]


def test_a_full_disk_is_named_with_the_target(tmp_path):
    with (
        pytest.raises(OSError, match="model cannot be written: No space"),
        draft_of(tmp_path / "model"),
    ):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert not list(tmp_path.iterdir())
