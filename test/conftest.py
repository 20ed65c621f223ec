import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Set before any test imports Numba or rclpy, and inherited by every process that a test starts.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
# Kernels are compiled with bounds checks, and kept apart from the unchecked ones that users run.
_scratch = tempfile.TemporaryDirectory(prefix="eventclip-tests-")
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = f"{_scratch.name}/numba"
os.environ["EVENTCLIP_CACHE"] = f"{_scratch.name}/cache"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings and labelled sets."""
    if folder := os.environ.get("EVENTCLIP_TEST_DATA"):
        assert Path(folder, "recordings").is_dir(), f"EVENTCLIP_TEST_DATA: {folder} has no data"
        return Path(folder).resolve()
    pytest.skip("needs real recordings: set EVENTCLIP_TEST_DATA")


@pytest.fixture(scope="session")
def face(data):
    return data / "recordings" / "ncaltech_face.bin"


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    from support.models import write_tiny_backbone

    return str(write_tiny_backbone(tmp_path_factory.mktemp("tiny")))
