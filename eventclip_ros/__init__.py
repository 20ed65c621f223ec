"""Open-vocabulary recognition for event cameras in ROS 2."""

import os

__version__ = "0.3.0"

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
