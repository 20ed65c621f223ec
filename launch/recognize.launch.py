"""ros2 launch eventclip_ros recognize.launch.py labels:=cat,mug,person"""

from launch import LaunchDescription

from eventclip_ros.nodes.launch.actions import pipeline_actions


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(pipeline_actions())
