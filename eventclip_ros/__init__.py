"""Open-vocabulary recognition for event cameras in ROS 2."""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
