"""The DDS profile that large packets need."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_PROFILE = "config/fastdds_large_packets.xml"


def large_packets_profile() -> Path:
    """In a checkout, or under the prefix that pip or colcon installed this package in."""
    parents = (*Path(__file__).resolve().parents, Path(sys.prefix))
    places = (root / share / _PROFILE for root in parents for share in ("", "share/eventclip_ros"))
    return next((place for place in places if place.is_file()), Path(_PROFILE))


@contextmanager
def sending_large_packets() -> Iterator[None]:
    """For a stand-in camera: the profile, less its network transport, for this process alone."""
    profile = ElementTree.parse(large_packets_profile())
    for transports in profile.iterfind(".//{*}userTransports"):
        del transports[1:]
    with tempfile.NamedTemporaryFile(suffix=".xml") as file:
        ElementTree.register_namespace("", profile.getroot().tag[1:].partition("}")[0])
        profile.write(file.name)
        before = os.environ.copy()
        os.environ[PROFILE_VARIABLE] = file.name
        try:
            yield
        finally:
            del os.environ[PROFILE_VARIABLE]
            os.environ.update(before)
