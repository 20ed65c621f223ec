"""Steer towards the object of one label, and stop at the first doubt.

ros2 launch eventclip_ros recognize.launch.py labels:=person detect:=true
python examples/follow.py --ros-args -p target:=person -p width:=640
"""

import math
import time

import rclpy
from geometry_msgs.msg import Twist
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String
from vision_msgs.msg import Detection2D, Detection2DArray

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
SILENCE_S = 0.75
SPEED, TURN_GAIN = 0.2, 1.5
NEAR_ANGLE = 0.7  # An object that looks as wide as this, in radians, has been reached.


class Follow(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("follow")
        self._target = self.declare_parameter("target", "person").value
        # Until a CameraInfo comes, the lens is taken to span 60 degrees of this width.
        self._middle = self.declare_parameter("width", 640).value / 2
        self._focal = self._middle / math.tan(math.radians(30))
        self._object: Detection2D | None = None
        self._state, self._heard_s = "stale", -math.inf
        self._wheels = self.create_publisher(Twist, "cmd_vel", 1)
        self.create_subscription(Detection2DArray, "eventclip/detections", self._hear_objects, 1)
        self.create_subscription(String, "eventclip/state", self._hear_state, LATCHED)
        self.create_subscription(
            CameraInfo, "event_camera/camera_info", self._hear_lens, qos_profile_sensor_data
        )
        self.create_timer(0.02, self._drive, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _hear_objects(self, message: Detection2DArray) -> None:
        """Keep to one track while it lasts. The most confident comes first."""
        fitting = [
            x for x in message.detections if x.results[0].hypothesis.class_id == self._target
        ]
        same = [x for x in fitting if self._object and x.id == self._object.id]
        self._object, self._heard_s = next(iter(same or fitting), None), time.monotonic()

    def _hear_state(self, message: String) -> None:
        self._state = message.data

    def _hear_lens(self, message: CameraInfo) -> None:
        if message.k[0]:  # An uncalibrated camera sends zeros.
            self._focal, self._middle = message.k[0], message.k[2]

    def _drive(self) -> None:
        command, alive = Twist(), time.monotonic() - self._heard_s < SILENCE_S
        if self._object and alive and self._state != "stale":
            box = self._object.bbox
            bearing = math.atan2(self._middle - box.center.position.x, self._focal)
            command.angular.z = TURN_GAIN * bearing
            if 2 * math.atan2(box.size_x / 2, self._focal) < NEAR_ANGLE:
                command.linear.x = SPEED * math.cos(bearing)
        self._wheels.publish(command)


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(Follow())
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()
