"""A rendered window: all that the recognizer needs to know of the camera."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from eventclip_ros.frames.view import View
from eventclip_ros.spec.tracks import Rectangle


class Shown(NamedTuple):
    """A view, and the events that went into it."""

    view: View
    events: int
    t_first_us: int
    t_last_us: int
    scene: int = 0
    t_middle_us: int = 0


@dataclass(frozen=True, eq=False)
class Window:
    """A view, and where in the stream it came from."""

    view: View
    framing: str
    """The hash of the framing that rendered the view."""
    epoch: int
    number: int
    """Counts the windows of one windower, so that the recognizer can tell how many it skipped."""
    events: int
    t_first_us: int
    t_last_us: int
    stamp_ns: int
    """The last event's time on the clock of the packets' headers."""
    frame_id: str
    scene: int = 0
    """Changes, within an epoch, when what is seen has been replaced."""
    t_middle_us: int = 0
    """The time that a reconstruction of it shows."""
    followed: Sequence[tuple[int, Rectangle, Rectangle]] = ()
    """Each track's id, and its box at that time and at the last event."""
