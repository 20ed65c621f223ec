"""Objects in view, as the three nodes tell each other of them."""

from typing import NamedTuple

from eventclip_ros.spec.base import Spec

Rectangle = tuple[float, float, float, float]
"""x, y, width and height."""
THRESHOLD = 0.3
"""The confidence at which a box is given out."""


class Track(NamedTuple):
    """An object, with the label that fits it best."""

    id: int
    label: str
    confidence: float
    box: Rectangle


class Tracks(Spec):
    """All that are known, also those too faint to give out."""

    epoch: int = 0
    tracks: tuple[Track, ...] = ()
    t_us: int | None = None
    """The sensor time of the boxes. None is the present."""
    stamp_ns: int = 0
    frame_id: str = ""
