"""Refusals: errors whose message names the cause and the remedy."""

import sys

from eventclip_ros import __version__

REFUSED = 2
"""Exit status of a command or node that refused its input. Starting it again would not help."""

_EXTRAS = {
    "recordings": (
        "rosbags",
        "mcap",
        "zstandard",
        "lz4",
        "faery",
        "h5py",
        "hdf5plugin",
        "av",
        "cv2",
    ),
    "report": ("matplotlib", "pycocotools"),
    "train": ("peft", "openai"),
    "onnx": ("onnx", "onnxruntime", "onnxscript"),
    "bench": ("evt3",),
    "demo": ("skimage",),
}
_ROS_MODULES = (
    "rclpy",
    "event_camera_msgs",
    "vision_msgs",
    "sensor_msgs",
    "diagnostic_msgs",
    "cv_bridge",
)


class EventClipError(Exception):
    """Base of every refusal. Commands and nodes print the message, with no traceback."""


class SettingError(EventClipError, ValueError):
    """A parameter, option or label is invalid."""


class PacketError(EventClipError):
    """A packet cannot be decoded at all."""


class RecordingError(EventClipError):
    """A recording cannot be read."""


class ModelError(EventClipError):
    """A model cannot be found, loaded or run."""


class NodeError(EventClipError):
    """A node did not start or did not answer."""


class ReleaseError(EventClipError):
    """Another node's message is not of this release."""

    def __init__(self, sender: str, release: object = None) -> None:
        which = f"release {release!s:.20}" if release else "another release"
        super().__init__(
            f"the {sender} is of {which} of eventclip_ros, and this node of {__version__}: "
            "install the same version on every machine"
        )


def explain_missing(error: ModuleNotFoundError) -> str:
    """Say which interpreter lacks a module, and how to install it there."""
    module = (error.name or "").partition(".")[0]
    extra = next((f"[{name}]" for name, modules in _EXTRAS.items() if module in modules), "")
    if module in _ROS_MODULES:
        remedy = (
            "Source ROS 2 and run `rosdep install --from-paths .` in the eventclip_ros checkout "
            "(without ROS: `make setup`, then `source tools/env.sh`)."
        )
    else:
        remedy = f'In the eventclip_ros checkout, run: {sys.executable} -m pip install ".{extra}"'
    return f"{sys.executable} cannot import {module}.\n{remedy}"
