"""A clip for an action model: equal slices of time, each of the whole view."""

import itertools

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.frames.bins import render_bins
from eventclip_ros.frames.histogram import render_histogram
from eventclip_ros.spec.framing import Clip
from eventclip_ros.spec.sensor import Box, Sensor

_MOST_SIDE = 160


def render_slice(events: Events, view: Box) -> NDArray[np.uint8]:
    """Planes [BINS + 2, H, W]: the time bins, then the ON and OFF counts."""
    bins = render_bins(events, view, _MOST_SIDE)
    return np.r_[bins, render_histogram(events, view, *bins.shape[1:])]


def render_clip(events: Events, sensor: Sensor, clip: Clip) -> NDArray[np.uint8]:
    """The slices [S, BINS + 2, H, W] from the first event on."""
    t_us = np.maximum.accumulate(events.t_us) - (events.t_us[0] if len(events) else 0)
    edges = np.searchsorted(t_us, clip.slice_us * np.arange(clip.frames + 1))
    return np.stack(
        [render_slice(events[a:b], Box(0, 0, *sensor)) for a, b in itertools.pairwise(edges)]
    )
