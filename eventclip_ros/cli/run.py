"""`eventclip run`"""

import time
from contextlib import suppress

from eventclip_ros.nodes.launch.plan import LaunchArguments

EXAMPLE = "--labels cat,mug,person"


def run(arguments: LaunchArguments) -> None:
    """Start the three nodes, as recognize.launch.py does."""
    from eventclip_ros.nodes.launch.supervisor import Supervisor

    with suppress(KeyboardInterrupt), Supervisor(arguments) as nodes:
        while True:
            time.sleep(0.1)
            nodes.check()
