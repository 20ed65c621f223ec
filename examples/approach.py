"""Drive forward while the camera sees one label, and stop at the first doubt.

python examples/approach.py --ros-args -p target:=cat
"""

import time

import rclpy
from geometry_msgs.msg import Twist
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from vision_msgs.msg import Classification

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
HEARTBEAT_TIMEOUT_S = 1.0


class Approach(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("approach")
        self._target = self.declare_parameter("target", "person").value
        self._label, self._state, self._heartbeat_s = "", "stale", -float("inf")
        self._wheels = self.create_publisher(Twist, "cmd_vel", 1)
        self.create_subscription(String, "eventclip/label", self._hear_label, LATCHED)
        self.create_subscription(String, "eventclip/state", self._hear_state, LATCHED)
        self.create_subscription(Classification, "eventclip/classification", self._hear_beat, 1)
        self.create_timer(0.05, self._drive, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _hear_label(self, message: String) -> None:
        self._label = message.data

    def _hear_state(self, message: String) -> None:
        self._state = message.data

    def _hear_beat(self, _message: Classification) -> None:
        self._heartbeat_s = time.monotonic()

    def _drive(self) -> None:
        # A label publisher that is killed cannot take its label back, but its heartbeat ends.
        alive = time.monotonic() - self._heartbeat_s < HEARTBEAT_TIMEOUT_S
        command = Twist()
        if alive and self._state != "stale" and self._label == self._target:
            command.linear.x = 0.1
        self._wheels.publish(command)


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(Approach())
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()
