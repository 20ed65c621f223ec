"""The messages that are private to the three nodes, and the heartbeats among them."""

import json
from typing import Any, Literal, TypeVar

from eventclip_ros import __version__
from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.sensor import Box, Sensor
from eventclip_ros.support.errors import ReleaseError

HEARTBEAT_S = 0.1
Scene = Literal["moving", "still", "flicker"]
_Message = TypeVar("_Message", bound=Spec)


class WindowerStatus(Spec):
    """What the windower knows of the camera."""

    silent_s: float | None = None
    """Time since its last sign of life, less `max_silence_s`. None before the first."""
    scene: Scene = "still"
    """At the last tick. Only a moving scene makes windows."""
    epoch: int = 0
    """Changes whenever the stream starts afresh."""
    window_stamp_ns: int = 0
    """Of this epoch's newest window, if there is one."""
    sensor: Sensor | None = None
    region: Box | None = None


class RecognizerStatus(Spec):
    """Whether the model is loaded, warm and active, and has found the windower."""

    ready: bool = False
    sees_rgb: bool = False
    """Whether fresh pictures come, which give results while the scene is still."""
    detects: bool = False
    names_actions: bool = False
    """Whether there is one result for each action, and none between them."""


class Result(Spec):
    """What `scores` says, and whether that is a repeat."""

    stamp_ns: int
    frame_id: str
    ranking: tuple[tuple[str, float], ...]
    repeated: bool


def to_text(values: dict[str, Any]) -> str:
    return json.dumps({**values, "release": __version__})


def from_text(text: str, sender: str) -> dict[str, Any]:
    """Private messages may change in any release, so only this one's are read."""
    try:
        values = json.loads(text)
        release = values.pop("release", None)
    except (ValueError, TypeError, AttributeError):
        release = None
    if release != __version__:
        raise ReleaseError(sender, release)
    return values


def parse_text(kind: type[_Message], text: str, sender: str) -> _Message:
    try:
        return kind.parse(from_text(text, sender))
    except ValueError as error:
        raise ReleaseError(sender) from error
