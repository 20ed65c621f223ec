"""The DDS profile that large packets need."""

import sys
from pathlib import Path

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_PROFILE = "config/fastdds_large_packets.xml"


def large_packets_profile() -> Path:
    """In a checkout, or under the prefix that pip or colcon installed this package in."""
    parents = (*Path(__file__).resolve().parents, Path(sys.prefix))
    places = (root / share / _PROFILE for root in parents for share in ("", "share/eventclip_ros"))
    return next((place for place in places if place.is_file()), Path(_PROFILE))
