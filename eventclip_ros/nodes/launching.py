"""The launch actions that start the three nodes."""

import atexit
import shutil
import tempfile
from pathlib import Path
from typing import Any

from launch import LaunchContext
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from eventclip_ros.nodes.plan import RESPAWN_DELAY_S, LaunchArguments, plan_nodes
from eventclip_ros.spec.errors import REFUSED


def pipeline_actions() -> list[Any]:
    """Declare the launch arguments, and start the nodes with them."""
    arguments = [
        DeclareLaunchArgument(name, default_value=str(field.default), description=field.description)
        for name, field in LaunchArguments.model_fields.items()
    ]
    return [*arguments, OpaqueFunction(function=_nodes)]


def _nodes(context: LaunchContext) -> list[Node]:
    given = {name: context.launch_configurations[name] for name in LaunchArguments.model_fields}
    scratch = Path(tempfile.mkdtemp(prefix="eventclip-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return [
        Node(
            package="eventclip_ros",
            executable=plan.name,
            namespace=plan.namespace,
            parameters=plan.params_files,
            output="screen",
            respawn=True,
            respawn_delay=RESPAWN_DELAY_S,
            on_exit=_end_on_refusal,
        )
        for plan in plan_nodes(LaunchArguments.parse(given), scratch)
    ]


def _end_on_refusal(event: Any, _context: LaunchContext) -> Shutdown | None:
    return Shutdown(reason="a node refused its settings") if event.returncode == REFUSED else None
