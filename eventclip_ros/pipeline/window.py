"""A rendered window: all that the recognizer needs to know of the camera."""

from dataclasses import dataclass

from eventclip_ros.frames.view import View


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
