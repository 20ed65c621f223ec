"""What `eventclip doctor` reports."""

from typing import NamedTuple


class Finding(NamedTuple):
    """The level is ok, warning or error."""

    check: str
    level: str
    detail: str
    remedy: str = ""
