"""The heartbeats from which the label publisher explains silence."""

from eventclip_ros.spec.base import Spec

HEARTBEAT_S = 0.1


class WindowerStatus(Spec):
    """What the windower knows of the camera."""

    silent_s: float | None = None
    """Time since the last packet that could be decoded, or None before the first."""
    active: bool = False
    """Whether the last tick had enough events for a window."""
    epoch: int = 0
    """Changes whenever the stream starts afresh."""


class RecognizerStatus(Spec):
    """Whether the model is loaded and warm."""

    ready: bool = False
