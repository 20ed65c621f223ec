"""The DDS profile that large packets need."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PROFILE = "config/fastdds_large_packets.xml"


def profile_variable() -> str:
    """Fast DDS 3, which came with Kilted, renamed it."""
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(":")
    renamed = any(Path(prefix, "share/fastdds").is_dir() for prefix in prefixes)
    return "FASTDDS_DEFAULT_PROFILES_FILE" if renamed else "FASTRTPS_DEFAULT_PROFILES_FILE"


def large_packets_profile() -> Path:
    """In a checkout, or under the prefix that pip or colcon installed this package in."""
    parents = (*Path(__file__).resolve().parents, Path(sys.prefix))
    places = (root / share / _PROFILE for root in parents for share in ("", "share/eventclip_ros"))
    return next((place for place in places if place.is_file()), Path(_PROFILE))


@contextmanager
def sending_large_packets() -> Iterator[None]:
    """For a stand-in camera in this process."""
    before = os.environ.copy()
    os.environ[profile_variable()] = str(large_packets_profile())
    try:
        yield
    finally:
        del os.environ[profile_variable()]
        os.environ.update(before)
