<?xml version="1.0"?>
<package format="3">
  <name>eventclip_ros</name>
  <version>0.3.0</version>
  <description>Open-vocabulary recognition for event cameras in ROS 2</description>
  <maintainer email="maintainers@example.org">eventclip_ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- The Python libraries come from pip, as setup.py lists them: see docs/robot.md. -->
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>cv_bridge</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>event_camera_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
