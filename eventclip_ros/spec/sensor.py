"""Sensor sizes, and rectangles on a sensor."""

import re
from typing import NamedTuple

from eventclip_ros.support.errors import SettingError

MAX_SIDE = 2048


class Sensor(NamedTuple):
    """A sensor's size in pixels."""

    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    @property
    def supported(self) -> bool:
        return 0 < self.width <= MAX_SIDE and 0 < self.height <= MAX_SIDE

    @classmethod
    def parse(cls, text: str) -> "Sensor":
        """Read a size such as `240x180`."""
        match = re.fullmatch(r"\s*(\d+)\s*[xX×]\s*(\d+)\s*", text)
        if not match or not (sensor := cls(int(match[1]), int(match[2]))).supported:
            raise SettingError(
                f"sensor: give WIDTHxHEIGHT, each from 1 to {MAX_SIDE}, as in 240x180 "
                f"(got {text!r})"
            )
        return sensor


class Box(NamedTuple):
    """A rectangle of pixels: its top left corner and its size."""

    x: int
    y: int
    width: int
    height: int

    def union(self, other: "Box") -> "Box":
        x, y = min(self.x, other.x), min(self.y, other.y)
        right = max(self.x + self.width, other.x + other.width)
        bottom = max(self.y + self.height, other.y + other.height)
        return Box(x, y, right - x, bottom - y)


KNOWN_SENSORS = tuple(
    Sensor.parse(size)
    for size in (
        "34x34", "120x100", "128x128", "240x180", "304x240",
        "320x240", "320x320", "346x260", "640x480", "1280x720",
    )
)  # fmt: skip


def smallest_known_sensor(width: int, height: int) -> Sensor | None:
    """The known sensor with the fewest pixels that holds this extent."""
    fitting = (s for s in KNOWN_SENSORS if s.width >= width and s.height >= height)
    return min(fitting, key=lambda sensor: sensor.width * sensor.height, default=None)
