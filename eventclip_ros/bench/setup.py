"""What a benchmark is run with."""

from pathlib import Path
from typing import NamedTuple

from eventclip_ros.spec.settings import RecognizerSettings


class Setup(NamedTuple):
    """Where the user gives no data, scenes are simulated."""

    recognizer: RecognizerSettings
    recordings: tuple[Path, ...] = ()
    folder: Path | None = None
