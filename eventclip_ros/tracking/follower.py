"""Moves boxes with the events under them, between the detector's results."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.tracks import THRESHOLD, Rectangle, Track
from eventclip_ros.tracking.boxes import Boxes, as_boxes, clipped, in_view
from eventclip_ros.tracking.trail import KEPT_STEPS, SPAN, Trail

_MEASURE_EVERY = 2
_TILES = 3
# A measured velocity is so many steps old. A change of it is made up for.
_LAG = 3.0


@dataclass
class _Followed:
    track: Track
    box: Boxes
    velocity: NDArray[np.float64] = field(default_factory=lambda: np.zeros(2))
    moves: deque[NDArray[np.float64]] = field(default_factory=lambda: deque(maxlen=KEPT_STEPS))
    """The shift at each of the last steps."""

    def moved_in(self, steps: int) -> NDArray[np.float64]:
        return sum(list(self.moves)[len(self.moves) - steps :], np.zeros(2))


class Follower:
    """Takes each step's events, and now and then the tracks as they were some steps ago."""

    def __init__(self, sensor: Sensor) -> None:
        self._sensor, self._trail = sensor, Trail(sensor)
        self._followed: list[_Followed] = []

    def step(self, t_us: int, events: Events) -> None:
        self._trail.add(t_us, events)
        self._advance(self._followed, self._trail.newest, self._objects())

    def hear(self, tracks: Sequence[Track], t_us: int | None) -> None:
        """These replace all others. Each is carried forward from its time to the present."""
        first, before = self._trail.step_at(t_us), {own.track.id: own for own in self._followed}
        steps, new, self._followed = self._trail.newest - first, [], []
        for track in tracks:
            self._followed.append(own := _Followed(track, np.array(track.box, np.float64)))
            if (known := before.get(track.id)) and len(known.moves) >= steps:
                own.velocity, own.moves = known.velocity, known.moves
                own.box[:2] += own.moved_in(steps)
            else:
                new.append(own)
        for number in range(first + 1, self._trail.newest + 1):
            self._advance(new, number, self._objects())

    def tracks(self) -> list[Track]:
        """Those that have not left, as far as they lie in view."""
        whole = as_boxes([own.box for own in self._followed])
        boxes, shown = clipped(whole, self._sensor), in_view(whole, self._sensor)
        return [
            own.track._replace(box=tuple(box))
            for own, box, present in zip(self._followed, boxes.tolist(), shown, strict=True)
            if present
        ]

    def boxes_at(self, t_us: int) -> dict[int, Rectangle]:
        """Where each was then, by its id, or else where it was first."""
        steps, boxes = self._trail.newest - self._trail.step_at(t_us), {}
        for own in self._followed:
            x, y = (own.box[:2] - own.moved_in(min(steps, len(own.moves)))).tolist()
            boxes[own.track.id] = x, y, *own.track.box[2:]
        return boxes

    def carried(self, boxes: Boxes, t_us: int) -> Boxes:
        """Other boxes than the tracks', from that time to the present."""
        followed = [_Followed(Track(0, "", 0, tuple(box)), box.copy()) for box in boxes]
        for number in range(self._trail.step_at(t_us) + 1, self._trail.newest + 1):
            self._advance(followed, number, [])
        return as_boxes([own.box for own in followed])

    def speed(self) -> float:
        """In pixels a step, of the view's busier parts, or 0 if nothing in it goes one way."""
        size = np.array(self._sensor) / _TILES
        tiles = (np.r_[size * corner, size] for corner in np.ndindex(_TILES, _TILES))
        trail, rest = self._trail, (np.zeros(2), as_boxes([]))
        speeds = [np.hypot(*trail.velocity(trail.newest, tile, *rest)) for tile in tiles]
        return float(np.quantile([speed for speed in speeds if speed] or [0], 0.75))

    def _objects(self) -> list[_Followed]:
        return [own for own in self._followed if own.track.confidence >= THRESHOLD]

    def _advance(
        self, followed: Sequence[_Followed], number: int, objects: list[_Followed]
    ) -> None:
        for own in followed:
            before = own.velocity
            if not own.moves or (number + own.track.id) % _MEASURE_EVERY == 0:
                others = as_boxes([other.box for other in objects if other is not own])
                # The later of the two pictures shows the object where it was half its span ago.
                lag = np.r_[own.velocity * SPAN / 2, 0, 0]
                own.velocity = self._trail.velocity(number, own.box - lag, own.velocity, others)
            move = own.velocity + (_LAG * (own.velocity - before) if own.moves else 0)
            own.box[:2] += move
            own.moves.append(move)
