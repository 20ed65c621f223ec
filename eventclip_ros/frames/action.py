"""One action as a clip: its actor alone, in slices that follow its activity."""

import itertools

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.frames.clip import render_slice
from eventclip_ros.frames.view import View
from eventclip_ros.spec.sensor import Box, Sensor

STEPS, GRID = 12, 32
MEAN_LEVEL = 8
"""Of the steps' counts."""
_MOST_ASPECT = 2
_MOST_COUNTED = 200_000


def render_action(events: Events, sensor: Sensor, frames: int, region: Box | None = None) -> View:
    """The events are the actor's alone, so the rectangle around them is its region."""
    region, progress = region or region_of(events), _progress(events)
    edges = np.searchsorted(progress, np.arange(frames + 1) / frames)
    planes = np.stack([render_slice(events[a:b], region) for a, b in itertools.pairwise(edges)])
    return View("clip", planes, region, sensor, render_steps(events, region), duration_of(events))


def region_of(events: Events) -> Box:
    """Widened where it is narrow, so that squashing it to a square distorts it little."""
    box = events.box()
    width, height = (max(side, max(box[2:]) // _MOST_ASPECT, 8) for side in box[2:])
    return Box(box.x - (width - box.width) // 2, box.y - (height - box.height) // 2, width, height)


def duration_of(events: Events) -> int:
    return int(events.t_us[-1] - events.t_us[0]) + 1 if len(events) else 1


def render_steps(events: Events, region: Box) -> NDArray[np.uint8]:
    """OFF and ON counts [STEPS, 2, GRID, GRID], which are enough to see a wave."""
    events = events[:: len(events) // _MOST_COUNTED + 1]
    # Each event lands anywhere in its pixel, or a small region would show the grid.
    within = np.random.default_rng(0).random((2, len(events)))
    u, v = (
        np.floor((column + part - start) * GRID / side).astype(np.intp)
        for column, part, start, side in zip(
            events.columns, within, region, region[2:], strict=False
        )
    )
    cells = (((_progress(events) * STEPS).astype(np.intp) * 2 + events.on) * GRID + v) * GRID + u
    inside = (u >= 0) & (u < GRID) & (v >= 0) & (v < GRID)
    counts = np.bincount(cells[inside], minlength=STEPS * 2 * GRID**2)
    levels = counts * MEAN_LEVEL / max(counts.mean(), 1e-9)
    return levels.round().clip(0, 255).astype(np.uint8).reshape(STEPS, 2, GRID, GRID)


def _progress(events: Events) -> NDArray[np.float64]:
    """From 0 to below 1, half by the count and half by the clock, so that a pause leaves a mark."""
    by_clock = (np.maximum.accumulate(events.t_us) - events.t_us[:1]) / duration_of(events)
    return (np.arange(len(events)) / max(len(events), 1) + by_clock) / 2
