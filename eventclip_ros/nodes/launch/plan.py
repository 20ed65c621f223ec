"""From launch arguments to the nodes' parameter files, for `ros2 launch` and `eventclip run`.

A binary ROS runs launch files on the system's Python, so this needs the standard library alone.
The nodes check the values.
"""

import json
import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from eventclip_ros.support.errors import SettingError

RESPAWN_DELAY_S = 1.0
NODES = ("windower", "recognizer", "label_publisher")


def _argument(description: str, *nodes: str, default: Any = "") -> Any:
    """`nodes` have a parameter of the argument's name."""
    return field(default=default, metadata={"description": description, "nodes": nodes})


@dataclass(frozen=True)
class LaunchArguments:
    """An empty argument leaves the choice to `params_file`, and then to the node's default."""

    labels: str = _argument("What to tell apart, comma-separated.", "recognizer")
    model: str = _argument("A preset, or a model's folder.", "recognizer")
    backbone: str = _argument("Any open_clip model, as NAME/PRETRAINED.", "recognizer")
    events_topic: str = _argument("The camera's topic (/event_camera/events).", "windower")
    rgb_topic: str = _argument("A conventional camera's topic, to fuse with.", "recognizer")
    detect: bool = _argument(
        "Find and track each object, with its box.", "recognizer", default=False
    )
    device: str = _argument("auto, cpu, cuda or cuda:N.", "recognizer")
    namespace: str = _argument("Where the nodes and their topics live.", default="eventclip")
    params_file: str = _argument("A YAML file with any other parameters.")
    use_sim_time: bool = _argument("Follow /clock.", *NODES, default=False)


class NodePlan(NamedTuple):
    """How to start one node. Later files override earlier ones."""

    name: str
    namespace: str
    params_files: list[Path]


def full_namespace(namespace: str) -> str:
    """With a slash before it, and none after it unless it is the root."""
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/|$))*", namespace, re.ASCII):
        raise SettingError(f"namespace: {namespace!r} is no ROS name")
    return "/" + namespace.strip("/")


def plan_nodes(arguments: LaunchArguments, scratch: Path) -> list[NodePlan]:
    """Write the arguments into `scratch`, which must last as long as the nodes."""
    users_files = [Path(arguments.params_file).expanduser()] if arguments.params_file else []
    if users_files and not users_files[0].is_file():
        raise SettingError(f"params_file: {users_files[0]} is not a file")
    namespace, plans = full_namespace(arguments.namespace), []
    for name in NODES:
        own = (
            argument.name for argument in fields(arguments) if name in argument.metadata["nodes"]
        )
        values = {key: value for key in own if (value := getattr(arguments, key))}
        values["changes_file"] = str(scratch / f"{name}-changes.json")
        # JSON is YAML with all text quoted, so that a label such as `on` or `7` stays text.
        section = {f"{namespace.rstrip('/')}/{name}": {"ros__parameters": values}}
        (file := scratch / f"{name}.yaml").write_text(
            json.dumps(section, ensure_ascii=False), encoding="utf-8"
        )
        plans.append(NodePlan(name, namespace, [*users_files, file]))
    return plans
