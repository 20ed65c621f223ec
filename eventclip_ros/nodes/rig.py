"""The three nodes with a stand-in camera, for the demo and the benchmarks."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from std_msgs.msg import String
from vision_msgs.msg import Classification

from eventclip_ros.nodes.client import Client, stay_on_this_machine
from eventclip_ros.nodes.messages import LATCHED, stamp_ns_of
from eventclip_ros.nodes.plan import LaunchArguments
from eventclip_ros.nodes.supervisor import Supervisor
from eventclip_ros.spec.errors import NodeError


class Rig(NamedTuple):
    """Running nodes, and a client that is their camera."""

    supervisor: Supervisor
    client: Client
    namespace: str
    topic: str

    def collect_ages_ms(self) -> list[float]:
        """A list that grows by each result's age when it arrives."""
        ages_ms: list[float] = []
        self.client.node.create_subscription(
            Classification,
            f"{self.namespace}/scores",
            lambda message: ages_ms.append((time.time_ns() - stamp_ns_of(message)) / 1e6),
            100,
        )
        return ages_ms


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
