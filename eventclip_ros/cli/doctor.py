"""`eventclip doctor`"""

from __future__ import annotations

import importlib.metadata
import os
import platform
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json
from eventclip_ros.spec.errors import EventClipError, explain_missing
from eventclip_ros.spec.findings import Finding, model_finding

if TYPE_CHECKING:
    from eventclip_ros.spec.settings import RecognizerSettings


def doctor(
    model: options.Model = "",
    backbone: options.Backbone = "",
    device: options.Device = "",
    namespace: Annotated[str, Option(help="Where the nodes live, if there are several.")] = "",
    events_topic: Annotated[str, Option(help="The camera's topic, if not the windower's.")] = "",
    json: options.Json = False,
) -> None:
    """Check the interpreter, torch, the model, the camera and the nodes, and say what to do."""
    from eventclip_ros.nodes.plan import full_namespace
    from eventclip_ros.spec.robot import RobotSettings

    settings = RobotSettings.read(
        None, model=model, backbone=backbone, device=device, events_topic=events_topic
    ).recognizer
    full_namespace(namespace)
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "interpreter": _interpreter,
        "torch": partial(_torch, settings),
        "ros": partial(_ros, namespace, events_topic, running_model=not (model or backbone)),
        "model": partial(_model, settings),
    }
    findings: list[Finding] = []
    for name, check in checks.items():
        if any(finding.check == name for finding in findings):  # The running model was checked.
            continue
        for finding in _guarded(name, check):
            findings.append(finding)
            if not json:
                print(f"{finding.level:8}{finding.check:16}{finding.detail}", flush=True)
                print(f"{'':24}{finding.remedy}\n" * bool(finding.remedy), end="")
    healthy = all(finding.level != "error" for finding in findings)
    if json:
        print_json({"ok": healthy, "findings": [finding._asdict() for finding in findings]})
    raise Exit(0 if healthy else 1)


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

    from eventclip_ros.models.runtime import Runtime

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
    from eventclip_ros.nodes.checks import check_graph

    domain = os.environ.get("ROS_DOMAIN_ID", "0")
    yield Finding("ros", "ok", f"rclpy and the message packages import; domain {domain}")
    yield from check_graph(namespace, events_topic, running_model=running_model)
