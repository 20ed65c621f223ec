"""`python -m eventclip_ros.nodes NODE [--ros-args ...]` runs one node."""

import sys

from eventclip_ros.nodes.main import run_node

run_node(sys.argv[1])
