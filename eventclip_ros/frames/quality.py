"""Whether a window shows a scene, or only what is left of noise or flicker after the filter."""

import numpy as np

from eventclip_ros.events.events import Events
from eventclip_ros.frames.focus import events_above_noise, polarity_grids, polarity_structure
from eventclip_ros.spec.status import Scene

# Lamps flicker at twice the mains' frequency, and screens and cheap LEDs at the frequency itself.
_FLICKER_HZ = np.array([[50], [60], [100], [120]])
_MOST_COHERENCE = 0.4
_LEAST_STRUCTURE = 2.0
# A lamp has some structure of its own, from the part of a period at which a slice of time ends.
_PER_COHERENCE = 6.0
_LEAKING_SHARE = 0.15
_PROBES = 4000
_LAG = 8
# Real objects reach each of these three limits, but seldom all at once.
_IN_STEP, _MOST_OPPOSED, _IN_PLACE = 0.75, 0.12, 0.8


def judge(events: Events, least: int, flicker_removed: int = 0) -> Scene:
    """Moving if at least `least` events stand out from even noise, and are not a lamp's.

    `flicker_removed` is how many events the filter took for flicker in the same time.
    """
    if len(events) < least or (standing_out := events_above_noise(events)) < least:
        return "still"
    if _blinks(events):
        return "flicker"
    probes = events[:: len(events) // _PROBES + 1]
    by_chance = 3.2 / len(probes) ** 0.5
    if (coherence := _coherence(probes)) > max(
        _MOST_COHERENCE * standing_out / len(events), by_chance
    ):
        # Under such a lamp, a moving object's events follow the mains too, but its edges have a
        # sign. So has what leaks through the filter, however, where that is busy with a lamp.
        leaking = flicker_removed > _LEAKING_SHARE * standing_out
        if leaking or polarity_structure(events) < _LEAST_STRUCTURE + _PER_COHERENCE * coherence:
            return "flicker"
    return "moving"


def _blinks(events: Events) -> bool:
    """Whether the events are a light's that goes on and off, at whatever frequency.

    All of its pixels change in one direction at once, and stay where they are. A moving object
    brightens one side while it darkens the other, or else its edge goes somewhere.
    """
    first = np.arange(0, len(events) - _LAG, len(events) // _PROBES + 1)
    # A sensor reads one row's events of one polarity together, so those tell nothing.
    first = first[events.y[first] != events.y[first + _LAG]]
    if len(first) < 20 or (events.on[first] == events.on[first + _LAG]).mean() < _IN_STEP:
        return False
    total, on = polarity_grids(events)
    net = 2 * on - total
    opposed = np.minimum(net.clip(min=0).sum((1, 2)), -net.clip(max=0).sum((1, 2))).sum()
    early, late = (np.sqrt(half.sum(0) / half.sum()) for half in np.split(total, 2))
    return bool(2 * opposed < _MOST_OPPOSED * len(events) and (early * late).sum() > _IN_PLACE)


def _coherence(events: Events) -> float:
    """The share of the events whose polarity follows one mains frequency, from 0 to 1."""
    signs = 2 * events.on.astype(np.float32)
    signs -= signs.mean()
    phases = (2e-6 * np.pi * _FLICKER_HZ * (events.t_us - events.t_us[0])).astype(np.float32)
    return float(np.hypot(np.cos(phases) @ signs, np.sin(phases) @ signs).max()) / len(events)
