"""`eventclip run`"""

import time
from contextlib import suppress
from typing import Annotated

from typer import Option

from eventclip_ros.cli import options


def run(
    labels: options.Labels = "",
    model: options.Model = "",
    backbone: options.Backbone = "",
    events_topic: options.EventsTopic = "",
    rgb_topic: options.RgbTopic = "",
    device: options.Device = "",
    namespace: options.Namespace = "eventclip",
    params_file: Annotated[str, Option(help="A YAML file with any other parameters.")] = "",
    use_sim_time: Annotated[bool, Option("--use-sim-time", help="Follow /clock.")] = False,
) -> None:
    """Start the three nodes, as recognize.launch.py does."""
    given = dict(locals())
    from eventclip_ros.nodes.plan import LaunchArguments
    from eventclip_ros.nodes.supervisor import Supervisor

    with suppress(KeyboardInterrupt), Supervisor(LaunchArguments(**given)) as nodes:
        while True:
            time.sleep(0.1)
            nodes.check()
