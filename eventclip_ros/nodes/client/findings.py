"""What `eventclip doctor` reports."""

from typing import NamedTuple


class Finding(NamedTuple):
    """The level is ok, warning or error."""

    check: str
    level: str
    detail: str
    remedy: str = ""


def model_finding(model: str, backbone: str, window_ms: float) -> Finding:
    """0 ms is a model that has not been given a window yet."""
    speed = f"takes {window_ms:.0f} ms a window" if window_ms else "is loaded"
    if window_ms > 500:
        return Finding(
            "model", "warning", f"{model} ({backbone}) {speed}", "Try the model fast, or a GPU."
        )
    return Finding("model", "ok", f"{model} ({backbone}) {speed}")
