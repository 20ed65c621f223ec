"""The three nodes with a stand-in camera, for the demo and the benchmarks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from std_msgs.msg import String

from eventclip_ros.nodes.client import Client, stay_on_this_machine
from eventclip_ros.nodes.messages import LATCHED
from eventclip_ros.nodes.plan import LaunchArguments
from eventclip_ros.nodes.supervisor import Supervisor
from eventclip_ros.spec.errors import NodeError


class Rig(NamedTuple):
    """Running nodes, and a client that is their camera."""

    supervisor: Supervisor
    client: Client
    namespace: str
    topic: str


@contextmanager
def private_rig(arguments: LaunchArguments) -> Iterator[Rig]:
    """Ready nodes on topics of their own, where no robot's behaviour hears the made-up labels."""
    stay_on_this_machine()
    namespace = f"/eventclip_trial_{os.getpid()}"
    topic = f"{namespace}/events"
    with (
        Supervisor(arguments.changed(namespace=namespace, events_topic=topic), trial=True) as nodes,
        Client("camera", watch=nodes.check) as client,
    ):
        states = client.collect(String, f"{namespace}/state", LATCHED)
        if not client.wait_for_listeners(topic, 300) or not client.wait(lambda: states, 30):
            raise NodeError("the nodes did not find each other over DDS")
        yield Rig(nodes, client, namespace, topic)
