"""What `eventclip doctor` checks. It must also run where torch or ROS is missing."""

import importlib.metadata
import os
import platform
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from eventclip_ros.nodes.client.findings import Finding, model_finding
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.support.errors import EventClipError, explain_missing


def examine(settings: RecognizerSettings, namespace: str, events_topic: str) -> Iterator[Finding]:
    """Unless the settings name a model, that of a running recognizer is checked."""
    running_model = not {"model", "backbone"} & settings.model_fields_set
    yield from _guarded("interpreter", _interpreter)
    yield from _guarded("torch", partial(_torch, settings))
    checked = set()
    for finding in _guarded(
        "ros", partial(_ros, namespace, events_topic, running_model=running_model)
    ):
        checked.add(finding.check)
        yield finding
    if "model" not in checked:
        yield from _guarded("model", partial(_model, settings))


def _guarded(name: str, check: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    try:
        yield from check()
    except (EventClipError, ImportError, OSError) as error:
        message = explain_missing(error) if isinstance(error, ModuleNotFoundError) else str(error)
        yield Finding(name, "error", *message.split("\n", 1))


def _interpreter() -> Iterator[Finding]:
    numpy = importlib.metadata.version("numpy")
    yield Finding(
        "interpreter", "ok", f"{sys.executable}: Python {platform.python_version()}, NumPy {numpy}"
    )
    # `ros2 launch` runs the script that colcon wrote, on the interpreter that ran colcon.
    folders = [
        f"{p}/lib/eventclip_ros" for p in os.environ.get("AMENT_PREFIX_PATH", "").split(":") if p
    ]
    if script := shutil.which("recognizer", path=":".join(folders)):
        theirs = Path(Path(script).read_text().partition("\n")[0].removeprefix("#!").strip())
        if theirs.parent != Path(sys.executable).parent:
            remedy = f"Build again with: {sys.executable} -m colcon build"
            yield Finding("launch", "error", f"the nodes would run on {theirs}", remedy)


def _torch(settings: RecognizerSettings) -> Iterator[Finding]:
    import torch

    from eventclip_ros.models.runtime.runtime import Runtime

    runtime = Runtime.choose(settings.device)
    yield Finding("torch", "ok", f"{torch.__version__}, on {runtime}")
    has_gpu = any(Path(path).exists() for path in ("/proc/driver/nvidia", "/etc/nv_tegra_release"))
    if has_gpu and not torch.cuda.is_available():
        remedy = "Install the torch build for this GPU and its driver (on a Jetson, NVIDIA's)."
        yield Finding(
            "device", "warning", "there is an NVIDIA GPU, but torch cannot use it", remedy
        )


def _model(settings: RecognizerSettings) -> Iterator[Finding]:
    from eventclip_ros.models.store import load_model

    model = load_model(settings.changed(device="auto"))
    model.warm_up()
    started_s = time.perf_counter()
    model.warm_up(1)
    taken_ms = 1000 * (time.perf_counter() - started_s)
    yield model_finding(settings.model, model.spec.backbone, taken_ms)


def _ros(namespace: str, events_topic: str, *, running_model: bool) -> Iterator[Finding]:
    from eventclip_ros.nodes.client.graph_checks import check_graph

    domain = os.environ.get("ROS_DOMAIN_ID", "0")
    yield Finding("ros", "ok", f"rclpy and the message packages import; domain {domain}")
    yield from check_graph(namespace, events_topic, running_model=running_model)
