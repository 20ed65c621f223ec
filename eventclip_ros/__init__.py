"""Open-vocabulary recognition for event cameras in ROS 2."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eventclip_ros.interface.eventclip import EventCLIP
    from eventclip_ros.interface.sources import read_events
    from eventclip_ros.support.errors import EventClipError

__all__ = ["EventCLIP", "EventClipError", "__version__", "read_events"]
__version__ = "0.3.0"

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

# Imported on first use, since the launch files import this package where NumPy may be missing.
_MODULES = {
    "EventCLIP": "interface.eventclip",
    "EventClipError": "support.errors",
    "read_events": "interface.sources",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
