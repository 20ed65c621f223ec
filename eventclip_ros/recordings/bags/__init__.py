"""ROS 1 and ROS 2 bags, read with no ROS install.

Each storage file is read front to back without its index, which a power loss leaves unwritten.
"""
