"""The one entry to every style of frame."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.frames.bins import render_bins
from eventclip_ros.frames.clip import render_clip
from eventclip_ros.frames.focus import focus, tightened
from eventclip_ros.frames.histogram import render_histogram
from eventclip_ros.frames.paper import render_paper
from eventclip_ros.frames.relief import render_relief
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.sensor import Box, Sensor

Planes = NDArray[np.uint8]

_FEW_EVENTS = 20_000
_ONE_WAY = {1: 0.45, 2: 0.42}


def render_views(
    events: Events, sensor: Sensor, framing: Framing, box: Box | None = None
) -> list[Planes]:
    """The ways to show a window: its `render`, and a relief too where that has more to say.

    Few events that mostly go one way in each pixel come from a slight motion. Its direction is then
    unclear, and the reconstruction loses edges that a relief keeps.
    """
    if framing.clip:
        return [render_clip(events, sensor, framing.clip)]
    if framing.style != "reconstruction":
        views, region = [render(events, sensor, framing, box)], Box(0, 0, *sensor)
    else:
        events, region = _region(events, framing)
        views = [bins := render_bins(events, region, framing.size)]
        if len(events) < _FEW_EVENTS and _goes_one_way(net := bins.astype(np.int16) - 128, framing):
            if framing.revision == 1:
                views.append(render_relief(events.cropped(region), framing.size))
            else:
                views.append((net.sum(0, keepdims=True) + 128).clip(0, 255).astype(np.uint8))
    if not framing.histogram:
        return views
    return [np.r_[view, render_histogram(events, region, *view.shape[1:])] for view in views]


def split_histogram(
    windows: Sequence[Planes], framing: Framing
) -> tuple[Sequence[Planes], Sequence[Planes]]:
    """The planes for the backbone, and the histograms that follow them in some framings."""
    if not framing.histogram:
        return windows, []
    return [planes[:-2] for planes in windows], [planes[-2:] for planes in windows]


def render(events: Events, sensor: Sensor, framing: Framing, box: Box | None = None) -> Planes:
    """A window's planes: a frame [1 or 3, size, size], or time bins [BINS, H, W].

    The paper's styles centre `box`, a rectangle on the sensor that holds the events: a whole
    recording's, or else their own.
    """
    if framing.style == "reconstruction":
        return render_bins(*_region(events, framing), framing.size)
    if framing.style == "relief":
        return render_relief(events, framing.size)
    own = events.box()
    box = own.union(box or own)
    if box.x + box.width > sensor.width or box.y + box.height > sensor.height:
        raise ValueError(f"events in {box} lie off a {sensor} sensor")
    return render_paper(events, sensor, box, framing)


def _goes_one_way(net: NDArray[np.int16], framing: Framing) -> bool:
    if framing.revision > 1:  # A lone event does so by chance, so pixels count in fours.
        for axis in (1, 2):
            net = np.add.reduceat(net, np.arange(0, net.shape[axis], 2), axis)
    return bool(np.abs(net.sum(0)).sum() > _ONE_WAY[framing.revision] * np.abs(net).sum())


def _region(events: Events, framing: Framing) -> tuple[Events, Box]:
    events, region = focus(events)
    return events, region if framing.revision == 1 else tightened(events, region)
