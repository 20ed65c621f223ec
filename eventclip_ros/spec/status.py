"""The heartbeats from which the label publisher explains silence."""

from typing import Literal

from eventclip_ros.spec.base import Spec

HEARTBEAT_S = 0.1

Scene = Literal["moving", "still", "flicker"]


class WindowerStatus(Spec):
    """What the windower knows of the camera."""

    silent_s: float | None = None
    """Time since the last packet that could be decoded, or None before the first."""
    scene: Scene = "still"
    """At the last tick. Only a moving scene makes windows."""
    epoch: int = 0
    """Changes whenever the stream starts afresh."""


class RecognizerStatus(Spec):
    """Whether the model is loaded, warm and active, and has found the windower."""

    ready: bool = False
    sees_rgb: bool = False
    """Whether fresh pictures come, which give results while the scene is still."""
