"""The one entry to every style of frame."""

from typing import get_args

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.frames.paper import render_paper
from eventclip_ros.frames.relief import render_relief
from eventclip_ros.spec.framing import Framing, Style
from eventclip_ros.spec.sensor import Box, Sensor

Planes = NDArray[np.uint8]


def render(events: Events, sensor: Sensor, framing: Framing, box: Box | None = None) -> Planes:
    """A window's planes [C, size, size].

    The paper's styles centre `box`, a rectangle on the sensor that holds the events: a whole
    recording's, or else their own.
    """
    if framing.style == "relief":
        return render_relief(events, framing.size)
    own = events.box()
    box = own.union(box or own)
    if box.x + box.width > sensor.width or box.y + box.height > sensor.height:
        raise ValueError(f"events in {box} lie off a {sensor} sensor")
    return render_paper(events, sensor, box, framing)


def compile_styles() -> None:
    """Compile or load the kernels now, so that the first real window does not wait for Numba."""
    for style in get_args(Style):
        render(Events.of([0], [0], [1], [0]), Sensor(1, 1), Framing(style=style))
