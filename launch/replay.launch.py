"""ros2 launch eventclip_ros replay.launch.py bag:=my_bag labels:=cat,mug,person"""

from launch import LaunchDescription

from eventclip_ros.nodes.launch.actions import pipeline_actions, player_actions


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*pipeline_actions(), *player_actions()])
