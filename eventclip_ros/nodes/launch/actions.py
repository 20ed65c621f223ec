"""The launch actions that start the three nodes, and a player for them.

As `plan.py`, this may import only the standard library and ROS.
"""

import atexit
import shutil
import tempfile
from dataclasses import fields
from pathlib import Path
from typing import Any

from launch import LaunchContext
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    Shutdown,
    TimerAction,
)
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from eventclip_ros.nodes.launch.plan import RESPAWN_DELAY_S, LaunchArguments, plan_nodes
from eventclip_ros.support.errors import REFUSED, NodeError, SettingError

_TRUE, _FALSE = ("true", "1", "yes", "on"), ("false", "0", "no", "off")


def pipeline_actions() -> list[Any]:
    """Declare the launch arguments, and start the nodes with them."""
    arguments = [
        DeclareLaunchArgument(
            field.name, default_value=str(field.default), description=field.metadata["description"]
        )
        for field in fields(LaunchArguments)
    ]
    return [*arguments, OpaqueFunction(function=_nodes)]


def player_actions() -> list[Any]:
    """Declare `bag` and how to play it, and end the launch when it has been played."""
    return [
        DeclareLaunchArgument("bag", description="A bag, or a camera's file."),
        DeclareLaunchArgument("topic", default_value="", description="Where the bag has several."),
        DeclareLaunchArgument("image_topic", default_value="", description="Likewise."),
        DeclareLaunchArgument("speed", default_value="1", description="2 is twice as fast."),
        DeclareLaunchArgument("loop", default_value="false", description="Play again and again."),
        OpaqueFunction(function=_player),
    ]


def _nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    values: dict[str, Any] = {
        field.name: _is_true(context, field.name) if field.type is bool else given[field.name]
        for field in fields(LaunchArguments)
    }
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
            on_exit=_fail_on_refusal,
        )
        for plan in plan_nodes(LaunchArguments(**values), scratch)
    ]


def _player(context: LaunchContext) -> list[ExecuteProcess]:
    given = context.launch_configurations
    command = [ExecutableInPackage("eventclip", "eventclip_ros"), "play", "--wait-s=120"]
    for name in ("namespace", "events_topic", "topic", "image_topic", "speed"):
        command.append(f"--{name.replace('_', '-')}={given[name]}")
    if given["params_file"]:
        command.append(f"--params-file={Path(given['params_file']).expanduser()}")
    if _is_true(context, "loop"):
        command.append("--loop")
    command += ["--", str(Path(given["bag"]).expanduser())]
    return [ExecuteProcess(cmd=command, name="play", output="screen", on_exit=_end)]


def _is_true(context: LaunchContext, name: str) -> bool:
    if (text := context.launch_configurations[name].lower()) not in _TRUE + _FALSE:
        raise SettingError(f"{name}: give true or false (got {text!r})")
    return text in _TRUE


def _fail_on_refusal(event: Any, context: LaunchContext) -> None:
    """Unlike a shutdown, an exception also gives `ros2 launch` a failing exit status."""
    if event.returncode == REFUSED and not context.is_shutdown:
        raise NodeError(f"{event.process_name} refused its settings, for the reason given above")


def _end(event: Any, context: LaunchContext) -> TimerAction:
    _fail_on_refusal(event, context)
    # The last results are still on their way when the last packet has gone.
    return TimerAction(period=1.0, actions=[Shutdown(reason="the recording has ended")])
