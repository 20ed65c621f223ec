import os
import socket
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
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parents[1] / ".pytest_cache/numba")
if "PYTEST_XDIST_WORKER" in os.environ:  # The workers share the cache, and have a core each.
    os.environ["OMP_NUM_THREADS"] = "1"
else:
    _scratch = tempfile.TemporaryDirectory(prefix="eventclip-tests-")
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


@pytest.fixture(scope="session")
def layered_backbone(tmp_path_factory):
    """As tiny, but with patches, two layers and a class token."""
    from support.models import write_tiny_backbone

    folder = tmp_path_factory.mktemp("layered")
    return str(write_tiny_backbone(folder, patch_size=16, layers=2, pool_type="tok"))


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """A labelled set of three outlines, with `train` and `test` splits."""
    from support.events import shape_events, write_atis

    root = tmp_path_factory.mktemp("shapes")
    for kind, label in enumerate(("ring", "bar", "post")):
        for seed in range(9):
            events = shape_events(7000, kind, 0.3, seed + 100 * kind)
            write_atis(root / ("train" if seed < 6 else "test") / label / f"{seed}.bin", events)
    return root


@pytest.fixture(scope="session")
def trained(shapes, tiny_backbone, tmp_path_factory):
    """A model folder from `eventclip train`. Copy it before changing it."""
    from support.commands import eventclip_json

    folder = tmp_path_factory.mktemp("trained") / "model"
    eventclip_json(
        "train",
        shapes,
        "--backbone",
        tiny_backbone,
        "--method",
        "discriminant",
        "--style",
        "grey-on-black",
        "--out",
        folder,
    )
    return folder


@pytest.fixture(scope="session")
def sweeps(tmp_path_factory):
    """A labelled set of four motions, with `train` and `test` splits."""
    from support.gestures import write_sweeps

    return write_sweeps(tmp_path_factory.mktemp("sweeps"))


@pytest.fixture(scope="session")
def action_model(sweeps, layered_backbone, tmp_path_factory):
    """A folder from `--method eventbind`."""
    from support.training import train

    folder = tmp_path_factory.mktemp("action") / "model"
    train(sweeps, folder, {"backbone": layered_backbone}, method="eventbind")
    return folder


@pytest.fixture
def no_network(tmp_path):
    """An empty cache, and a hub whose port refuses every connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = f"http://127.0.0.1:{closed.getsockname()[1]}"
        caches = {
            name: str(tmp_path / name) for name in ("HF_HOME", "HF_HUB_CACHE", "EVENTCLIP_CACHE")
        }
        yield {**os.environ, **caches, "HF_ENDPOINT": hub}
