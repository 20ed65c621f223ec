"""A window of events, rendered in one way."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.spec.sensor import Box, Sensor

Planes = NDArray[np.uint8]
Kind = Literal["frame", "bins", "near", "far", "relief", "clip"]
"""
| Kind | Planes | The backbone is shown |
|---|---|---|
| frame | [1 or 3, size, size] | them, as they are |
| bins | [BINS, H, W] | their reconstruction |
| near, far | The same, of a small object | it in its own proportions, large and small |
| relief | [1, H, W], the sum of the bins | it, with ON dark |
| clip | [slices, BINS + 2, H, W] | frames of each slice |
"""


@dataclass(frozen=True, eq=False)
class View:
    """Planes, and the region of the sensor that they show."""

    kind: Kind
    planes: Planes
    region: Box
    sensor: Sensor
    histogram: Planes | None = None
    """ON and OFF counts [2, H, W] of the same events, where the framing asks for them.

    Of an action, they are [STEPS, 2, GRID, GRID].
    """
    duration_us: int = 0
    """Of an action."""

    @classmethod
    def whole(cls, kind: Kind, planes: Planes) -> "View":
        """Of a sensor of the planes' own size."""
        sensor = Sensor(planes.shape[-1], planes.shape[-2])
        return cls(kind, planes, Box(0, 0, *sensor), sensor)

    def content(self) -> bytes:
        pace = repr((self.duration_us, self.region, self.sensor)) if self.duration_us else ""
        return (self.kind + pace).encode() + content_of(self.planes)


def content_of(planes: Planes) -> bytes:
    return repr(planes.shape).encode() + planes.tobytes()
