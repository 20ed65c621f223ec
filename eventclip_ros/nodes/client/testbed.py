"""The three nodes with a stand-in camera, for the demo and the benchmarks."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from std_msgs.msg import String
from vision_msgs.msg import Classification, Detection2DArray

from eventclip_ros.nodes.client.client import Client, stay_on_this_machine
from eventclip_ros.nodes.client.remote import Remote
from eventclip_ros.nodes.common.messages import LATCHED, stamp_ns_of
from eventclip_ros.nodes.common.transport import sending_large_packets
from eventclip_ros.nodes.launch.plan import LaunchArguments
from eventclip_ros.nodes.launch.supervisor import Supervisor
from eventclip_ros.support.errors import NodeError


class Testbed(NamedTuple):
    """Running nodes, and a client that is their camera."""

    supervisor: Supervisor
    client: Client
    namespace: str
    topic: str

    def collect_ages_ms(self, topic: str = "scores") -> list[float]:
        """A list that grows by each result's age when it arrives."""
        ages_ms: list[float] = []
        stamps_ns = set()

        def hear(message: Classification) -> None:
            if message.results and (stamp_ns := stamp_ns_of(message)) not in stamps_ns:
                stamps_ns.add(stamp_ns)
                ages_ms.append((time.time_ns() - stamp_ns) / 1e6)

        self.client.node.create_subscription(Classification, f"{self.namespace}/{topic}", hear, 100)
        return ages_ms

    def collect_detections(self) -> list[tuple[int, Detection2DArray]]:
        """A list that grows by each message of boxes, with the time of its arrival in ns."""
        heard: list[tuple[int, Detection2DArray]] = []
        self.client.node.create_subscription(
            Detection2DArray,
            f"{self.namespace}/detections",
            lambda message: heard.append((time.time_ns(), message)),
            100,
        )
        return heard

    def collect(self, node: str, key: str) -> list[str]:
        """A list that grows by one value of each of the node's diagnostics."""
        values: list[str] = []

        def hear(report: DiagnosticArray) -> None:
            own = (status for status in report.status if status.name == f"{self.namespace}/{node}")
            values.extend(item.value for status in own for item in status.values if item.key == key)

        self.client.node.create_subscription(DiagnosticArray, "/diagnostics", hear, 100)
        return values

    def deactivate_recognizer(self) -> None:
        request = ChangeState.Request(transition=Transition(id=Transition.TRANSITION_DEACTIVATE))
        Remote(self.client, self.namespace).call(ChangeState, "recognizer/change_state", request)


@contextmanager
def private_testbed(
    arguments: LaunchArguments, *, ready: bool = True, large_packets: bool = False
) -> Iterator[Testbed]:
    """Nodes on topics of their own, where no robot's behaviour hears the made-up labels."""
    stay_on_this_machine()
    namespace = f"/eventclip_trial_{os.getpid()}"
    topic = f"{namespace}/events"
    with (
        Supervisor(
            replace(arguments, namespace=namespace, events_topic=topic), trial=True
        ) as nodes,
        sending_large_packets() if large_packets else nullcontext(),
        Client("camera", watch=nodes.check) as client,
    ):
        states = client.collect(String, f"{namespace}/state", LATCHED)
        if ready and not (
            client.wait_for_listeners(topic, 300) and client.wait(lambda: states, 30)
        ):
            raise NodeError("the nodes did not find each other over DDS")
        yield Testbed(nodes, client, namespace, topic)
