"""An event camera's other topics, which show that it lives while it sends no events."""

from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image, Imu

from eventclip_ros.events.packets.packet import topics_beside
from eventclip_ros.nodes.common.base import take
from eventclip_ros.nodes.inputs.camera import Camera, node_name

_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/Imu": Imu}
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class _Polled(CallbackGroup):  # type: ignore[misc]
    """Keeps the executor away, which would wake a thousand times a second for an IMU."""

    def can_execute(self, _entity: Any) -> bool:
        return False

    beginning_execution = can_execute

    def ending_execution(self, _entity: Any) -> None:
        pass


class Signs:
    """Only the driver's own node counts: a renderer may publish pictures of a dead camera."""

    def __init__(self, node: Node, camera: Camera) -> None:
        self._node, self._camera, self._group = node, camera, _Polled()
        self._subscriptions: dict[str, Any] = {}

    def follow_graph(self) -> None:
        drivers = set(self._camera.drivers())
        for topic in topics_beside(self._camera.topic):
            publishers = self._node.get_publishers_info_by_topic(topic)
            own = publishers and all(
                node_name(info) in drivers and info.topic_type in _TYPES for info in publishers
            )
            if own and topic not in self._subscriptions:
                kind = _TYPES[publishers[0].topic_type]
                self._subscriptions[topic] = self._node.create_subscription(
                    kind, topic, lambda _: None, _NEWEST, callback_group=self._group, raw=True
                )
            elif not own and topic in self._subscriptions:
                self._node.destroy_subscription(self._subscriptions.pop(topic))

    def any_new(self) -> bool:
        return bool([taken for taken in map(take, self._subscriptions.values()) if taken])
