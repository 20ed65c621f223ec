"""The whole view as time bins, for the detector, and its parts for the classifier."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.frames.bins import render_bins
from eventclip_ros.frames.focus import focus
from eventclip_ros.frames.render import of_small_object
from eventclip_ros.frames.view import View
from eventclip_ros.spec.sensor import Box, Sensor

SIDE = 352
# On a sensor larger than this, a small part of the view gets a closer look.
_LARGE_SIDE = 640
_CLOSER_MARGIN = 0.25
CROP_MARGIN = 0.08


def render_scene(events: Events, sensor: Sensor) -> tuple[Events, View]:
    """Also the events that went into it, which are the newest."""
    events, active = focus(events)
    region = _around(active, sensor) if max(sensor) > _LARGE_SIDE else Box(0, 0, *sensor)
    # Where each cell has as many pixels as the next, no grid shows in the picture.
    side = -(-max(region[2:]) // -(-max(region[2:]) // SIDE))
    return events, View("bins", render_bins(events, region, side), region, sensor)


def crop_of(view: View, box: NDArray[np.float64], *, slow: bool, number: int) -> View:
    """The bins in and around a box, shown as the classifier would be shown that object alone."""
    rows, columns = slices_of(box, view.region, view.planes.shape[1:])
    scale = view.region.width / view.planes.shape[2]
    region = Box(
        view.region.x + round(scale * columns.start),
        view.region.y + round(scale * rows.start),
        *(round(scale * (part.stop - part.start)) for part in (columns, rows)),
    )
    crop = replace(view, planes=np.ascontiguousarray(view.planes[:, rows, columns]), region=region)
    views = of_small_object(crop) if slow else [crop, replace(crop, kind="near")]
    return views[number % len(views)]


def slices_of(box: NDArray[np.float64], region: Box, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns, in a picture of the region, of a box and a margin."""
    size = np.array(shape[1::-1])
    start, side = (x * size / region[2:] for x in (box[:2] - region[:2], box[2:]))
    low = (start - CROP_MARGIN * side).round().clip(0, size - 1).astype(int)
    high = (start + (1 + CROP_MARGIN) * side).round().clip(low + 1, size).astype(int)
    return slice(int(low[1]), int(high[1])), slice(int(low[0]), int(high[0]))


def _around(active: Box, sensor: Sensor) -> Box:
    spans = []
    for start, side, whole in zip(active[:2], active[2:], sensor, strict=True):
        length = min(max(round(side * (1 + 2 * _CLOSER_MARGIN)), SIDE), whole)
        spans.append((min(max(start + (side - length) // 2, 0), whole - length), length))
    (x, width), (y, height) = spans
    return Box(x, y, width, height)
