"""The launch actions that start the three nodes, and a player for them."""

import atexit
import shutil
import tempfile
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
from rclpy.expand_topic_name import expand_topic_name

from eventclip_ros.nodes.plan import RESPAWN_DELAY_S, LaunchArguments, plan_nodes
from eventclip_ros.spec.errors import REFUSED
from eventclip_ros.spec.robot import RobotSettings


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


def player_actions() -> list[Any]:
    """Declare `bag` and how to play it, and end the launch when it has been played."""
    return [
        DeclareLaunchArgument("bag", description="A bag, or a camera's file."),
        DeclareLaunchArgument("topic", default_value="", description="Where the bag has several."),
        DeclareLaunchArgument("speed", default_value="1", description="2 is twice as fast."),
        DeclareLaunchArgument(
            "loop", default_value="false", choices=["true", "false", "True", "False"]
        ),
        OpaqueFunction(function=_player),
    ]


def _player(context: LaunchContext) -> list[ExecuteProcess]:
    given = context.launch_configurations
    params_file = Path(given["params_file"]).expanduser() if given["params_file"] else None
    topic = RobotSettings.read(
        params_file, events_topic=given["events_topic"]
    ).windower.events_topic
    command = [ExecutableInPackage("eventclip", "eventclip_ros"), "play", "--wait-s=120"]
    topic = expand_topic_name(topic, "windower", "/" + given["namespace"].strip("/"))
    command += [f"--events-topic={topic}"]
    command += [f"--topic={given['topic']}", f"--speed={given['speed']}"]
    command += ["--loop"] * (given["loop"].lower() == "true")
    command += ["--", str(Path(given["bag"]).expanduser())]
    # The last results are still on their way when the last packet has gone.
    end = TimerAction(period=1.0, actions=[Shutdown(reason="the recording has ended")])
    return [ExecuteProcess(cmd=command, name="play", output="screen", on_exit=[end])]


def _end_on_refusal(event: Any, _context: LaunchContext) -> Shutdown | None:
    return Shutdown(reason="a node refused its settings") if event.returncode == REFUSED else None
