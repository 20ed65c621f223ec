"""From launch arguments to the nodes' parameter files, for `ros2 launch` and `eventclip run`."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.errors import SettingError
from eventclip_ros.spec.settings import NAMESPACE, NODE_SETTINGS, RecognizerSettings

RESPAWN_DELAY_S = 1.0


class LaunchArguments(Spec):
    """An empty argument leaves the choice to `params_file`, and then to the node's default."""

    labels: str = Field(default="", description="What to tell apart, comma-separated.")
    model: str = Field(default="", description="A preset, or a model's folder.")
    backbone: str = Field(default="", description="Any open_clip model, as NAME/PRETRAINED.")
    events_topic: str = Field(default="", description="The camera's topic (/event_camera/events).")
    rgb_topic: str = Field(default="", description="A conventional camera's topic, to fuse with.")
    device: str = Field(default="", description="auto, cpu, cuda or cuda:N.")
    namespace: str = Field(
        default=NAMESPACE,
        pattern=r"^/?([A-Za-z_][A-Za-z0-9_]*/?)*$",
        description="Where the nodes and their topics live.",
    )
    params_file: str = Field(default="", description="A YAML file with any other parameters.")
    use_sim_time: bool = Field(default=False, description="Follow /clock.")


class NodePlan(NamedTuple):
    """How to start one node. Later files override earlier ones."""

    name: str
    namespace: str
    params_files: list[Path]


def plan_nodes(arguments: LaunchArguments, scratch: Path) -> list[NodePlan]:
    """Check the arguments, and write them into `scratch`, which must last as long as the nodes."""
    users_files = [Path(arguments.params_file).expanduser()] if arguments.params_file else []
    if users_files and not users_files[0].is_file():
        raise SettingError(f"params_file: {users_files[0]} is not a file")
    namespace = "/" + arguments.namespace.strip("/")
    given = {**dict(arguments), "changes_file": str(scratch / "changes.json")}
    plans = []
    for name, settings_class in NODE_SETTINGS.items():
        values: dict[str, Any] = {
            k: v for k, v in given.items() if v and k in settings_class.model_fields
        }
        if isinstance(settings := settings_class.parse(values), RecognizerSettings):
            settings.model_spec()
        if arguments.use_sim_time:
            values["use_sim_time"] = True
        # JSON is YAML with all text quoted, so that a label such as `on` or `7` stays text.
        section = {f"{namespace.rstrip('/')}/{name}": {"ros__parameters": values}}
        own_file = scratch / f"{name}.yaml"
        own_file.write_text(json.dumps(section, ensure_ascii=False), encoding="utf-8")
        plans.append(NodePlan(name, namespace, users_files + [own_file] * bool(values)))
    return plans
