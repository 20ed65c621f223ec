"""A node for commands that talk to the pipeline or stand in for a camera."""

import os
import time
from collections.abc import Callable, Iterable
from typing import Any

import rclpy
from event_camera_msgs.msg import EventPacket
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from vision_msgs.msg import LabelInfo

from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.nodes.common.messages import LATCHED, PACKETS, header, octets

DISCOVERY_S = 4.0
# Each process announces itself every 3 s, and a busy machine may drop an announcement.
_ANNOUNCEMENTS_S = 7.0
_SIBLING_S = 8.0
_UNNAMED = "_NODE_NAME_UNKNOWN_"


def stay_on_this_machine() -> None:
    """Keep DDS, which multicasts by default, on loopback for this process and its children."""
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


class Client:
    """Runs callbacks only inside its own calls, so that its user needs no threads."""

    def __init__(self, name: str, *, watch: Callable[[], None] = lambda: None) -> None:
        """`watch` is called on each turn, and may raise to end a wait."""
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node(f"{name}_{os.getpid()}", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._watch = watch
        self._cameras: dict[str, Any] = {}
        self._knows_all_s = time.monotonic() + _ANNOUNCEMENTS_S

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def collect(self, message_class: type, topic: str, qos: QoSProfile | int = 100) -> list[Any]:
        """A list that grows by each message on the topic."""
        messages: list[Any] = []
        self.node.create_subscription(message_class, topic, messages.append, qos)
        return messages

    def wait(self, done: Callable[[], object], timeout_s: float) -> bool:
        """Run callbacks until `done` holds. False if the time ran out first."""
        deadline_s = time.monotonic() + timeout_s
        while not done():
            if (left_s := deadline_s - time.monotonic()) <= 0:
                return False
            self._watch()
            self._executor.spin_once(timeout_sec=min(left_s, 0.05))
        return True

    def discover(self, found: Callable[[], object]) -> bool:
        """Wait for something on the graph, until it is sure not to be there."""
        return self.wait(found, max(self._knows_all_s - time.monotonic(), DISCOVERY_S))

    def camera(self, topic: str) -> Any:
        """The publisher of event packets on a topic."""
        if topic not in self._cameras:
            self._cameras[topic] = self.node.create_publisher(EventPacket, topic, PACKETS)
        return self._cameras[topic]

    def wait_for_listeners(self, topic: str, timeout_s: float) -> bool:
        """Wait for a subscriber and, if that is a windower, until its pipeline is ready."""
        if not self.wait(self.camera(topic).get_subscription_count, timeout_s):
            return False
        # Names are discovered after the match. A subscriber that is no ROS node never gets one.
        self.discover(
            lambda: (
                (infos := self._listeners(topic))
                and _UNNAMED not in {info.node_name for info in infos}
            )
        )
        self.wait(lambda: False, 0.3)  # The other end matches, too.
        for namespace in self.windowers_on(topic):
            self._wait_for_pipeline(namespace)
        return True

    def windowers_on(self, topic: str) -> list[str]:
        """Their namespaces."""
        return [own.node_namespace for own in self._listeners(topic) if own.node_name == "windower"]

    def _listeners(self, topic: str) -> list[Any]:
        return list(self.node.get_subscriptions_info_by_topic(self.camera(topic).topic_name))

    def _wait_for_pipeline(self, namespace: str) -> None:
        """The nodes start in any order, and each two find each other in their own time."""

        def runs(node: str) -> bool:
            return (node, namespace) in self.node.get_node_names_and_namespaces()

        ready = self.collect(LabelInfo, f"{namespace.rstrip('/')}/label_info", LATCHED)
        states = self.collect(String, f"{namespace.rstrip('/')}/state", LATCHED)
        if self.wait(lambda: runs("recognizer"), _SIBLING_S):
            self.wait(lambda: ready or not runs("recognizer"), float("inf"))
            self.wait(lambda: states and states[-1].data != "starting", _SIBLING_S)
            self.wait(lambda: False, 0.2)  # The windower takes up the model's framing.

    def play(self, topic: str, packets: Iterable[Packet], *, speed: float = 1.0) -> None:
        """Publish packets at the pace of their stamps."""
        camera, origin_s = self.camera(topic), None
        for packet in packets:
            message = EventPacket(
                header=header(packet.stamp_ns, packet.frame_id),
                width=packet.sensor.width,
                height=packet.sensor.height,
                seq=packet.seq,
                time_base=packet.time_base_ns,
                encoding=packet.encoding,
                events=octets(packet.data),
            )
            offset_s = packet.stamp_ns / 1e9 / speed
            if origin_s is None:
                origin_s = time.monotonic() - offset_s
            self._executor.spin_once(timeout_sec=0)
            self._watch()
            self.wait(lambda: False, origin_s + offset_s - time.monotonic())
            camera.publish(message)
