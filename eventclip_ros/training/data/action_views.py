"""Other views of an action, as another actor at another place and pace might have given."""

import numpy as np

from eventclip_ros.events.events import Events
from eventclip_ros.frames.action import duration_of, region_of, render_steps
from eventclip_ros.frames.view import View
from eventclip_ros.spec.sensor import Box, Sensor

_NO_PLANES = np.zeros(0, np.uint8)


def step_view(events: Events, sensor: Sensor, random: np.random.Generator | None) -> View:
    """With the steps alone, which cost less than the tower's slices. None changes nothing."""
    region, duration_us = region_of(events), duration_of(events)
    if random is None or len(events) < 50:
        return View("clip", _NO_PLANES, region, sensor, render_steps(events, region), duration_us)
    shares = (events.t_us - events.t_us[0]) / duration_us
    start, end = random.uniform(-0.05, 0.12), random.uniform(0.8, 1.05)
    kept = (
        (shares >= start) & (shares <= end) & (random.random(len(events)) < random.uniform(0.6, 1))
    )
    events = _with_noise(events[kept] if kept.any() else events, random)
    corner, size = np.array(region[:2], float), np.array(region[2:])
    low, high = (edge + size * random.normal(0, 0.05, 2) for edge in (corner, corner + size))
    steps = render_steps(events, _box(low, high - low))
    zoom, pace = np.exp(random.normal(0, [0.08, 0.12]))
    middle = (low + high) / 2 + np.array(sensor) * random.normal(0, 0.02, 2)
    elsewhere = _box(middle - zoom * (high - low) / 2, zoom * (high - low))
    return View(
        "clip", _NO_PLANES, elsewhere, sensor, steps, max(round(pace * duration_of(events)), 1)
    )


def mirrored(view: View) -> View:
    x, y, width, height = view.region
    region, steps = (
        Box(view.sensor.width - x - width, y, width, height),
        np.flip(np.asarray(view.histogram), -1),
    )
    return View("clip", _NO_PLANES, region, view.sensor, steps, view.duration_us)


def _box(corner: np.ndarray, size: np.ndarray) -> Box:
    return Box(*corner.round().astype(int).tolist(), *size.round().clip(1).astype(int).tolist())


def _with_noise(events: Events, random: np.random.Generator) -> Events:
    """Some events move to anywhere in the actor's box."""
    (left, top, width, height), noisy = (
        events.box(),
        random.random(len(events)) < random.uniform(0, 0.08),
    )
    x = np.where(noisy, left + random.integers(width, size=len(events)), events.x)
    y = np.where(noisy, top + random.integers(height, size=len(events)), events.y)
    return Events.of(x, y, events.on, events.t_us)
