"""Which of the detector's boxes is which object, and what the evidence on each adds up to."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from eventclip_ros.decision.calibration import Floats, sigmoid
from eventclip_ros.spec.tracks import THRESHOLD, Rectangle, Track
from eventclip_ros.tracking.boxes import Boxes, areas, as_boxes, intersections, overlaps
from eventclip_ros.tracking.sightings import Naming, Sightings, confidences, promise

MOST_TRACKS = 16
_BIRTH, _MATCHABLE = -2.5, -5.0
_LEAST_OVERLAP = 0.3
_LOOK_WEIGHT, _ODDS_WEIGHT = 0.5, 0.1
_BOX_GAIN, _ODDS_GAIN = 0.4, 0.3
_SIGHTING_BONUS, _MOST_SIGHTINGS = 0.5, 4
_MISS_COST, _MOST_MISSES = 0.5, 4.0
_NAMINGS, _RENAME_EVERY = 3, 12
_PART = 0.7

Seen = Callable[[Boxes, Boxes], Floats]
"""From boxes, and from others that may cover them, to the share of each that shows anything."""


@dataclass(eq=False)
class _Object:
    id: int
    box: Boxes
    odds: Floats
    look: Floats
    seen: float
    """The share of its box that showed anything when it was found."""
    sightings: int = 1
    misses: float = 0.0
    namings: deque[Naming] = field(default_factory=lambda: deque(maxlen=_NAMINGS + 1))
    named: int = 0
    unnamed_for: int = 0

    def confidences(self) -> Floats:
        bonus = _SIGHTING_BONUS * (min(self.sightings, _MOST_SIGHTINGS) - 1)
        return confidences(self.odds + bonus - _MISS_COST * self.misses, self.namings)

    def need_of_naming(self) -> float:
        if self.named >= _NAMINGS and self.unnamed_for < _RENAME_EVERY:
            return 0.0
        return float(sigmoid(promise(self.odds) + 1)) / (1 + 2 * min(self.named, _NAMINGS))


class Tracker:
    """An object stays while its place shows nothing, since that means that nothing has changed."""

    def __init__(self, labels: Sequence[str], ids: Iterator[int] | None = None) -> None:
        self._labels, self._ids = labels, ids or itertools.count(1)
        self._objects: list[_Object] = []

    def clear(self) -> None:
        self._objects.clear()

    def update(
        self,
        sightings: Sightings,
        followed: Mapping[int, Rectangle],
        seen: Seen,
        name: Callable[[Boxes, int], Naming],
    ) -> list[Track]:
        """`followed` tells where objects have moved to. `name` is called once at most."""
        for own in self._objects:
            own.box = np.array(followed.get(own.id, own.box), np.float64)
        sure = [own for own in self._objects if own.confidences().max() >= THRESHOLD]
        shares, matches = seen(sightings.boxes, as_boxes([])), self._match(sightings)
        for own in self._objects:
            covers = as_boxes(
                [other.box for other in sure if other is not own and other in matches]
            )
            clarity = min(float(seen(own.box[None], covers)[0]) / own.seen, 1.0)
            if own in matches:
                _correct(own, sightings, matches[own], clarity, shares[matches[own]])
            else:
                own.misses += clarity**2
        self._objects = [own for own in self._objects if own.misses < _MOST_MISSES]
        matches |= self._births(sightings, shares, set(matches.values()))
        if matches and (own := max(matches, key=_Object.need_of_naming)).need_of_naming():
            own.namings.append(name(sightings.boxes[matches[own]], own.named))
            own.named, own.unnamed_for = own.named + 1, 0
        return self._tracks()

    def _match(self, sightings: Sightings) -> dict[_Object, int]:
        if not (self._objects and len(sightings.boxes)):
            return {}
        overlap = overlaps(as_boxes([own.box for own in self._objects]), sightings.boxes)
        odds = promise(sightings.odds)
        alike = np.stack([own.look for own in self._objects]) @ sightings.looks.T
        gains = overlap + _LOOK_WEIGHT * alike + _ODDS_WEIGHT * (odds - _MATCHABLE)
        gains *= (overlap >= _LEAST_OVERLAP) & (odds > _MATCHABLE)
        # An object that is well known has the first choice.
        gains *= np.array([[0.2 + own.confidences().max()] for own in self._objects])
        pairs = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
        return {self._objects[row]: int(column) for row, column in pairs if gains[row, column] > 0}

    def _births(self, sightings: Sightings, shares: Floats, taken: set[int]) -> dict[_Object, int]:
        born = {}
        for n in np.flatnonzero(promise(sightings.odds) > _BIRTH).tolist():
            box, known = sightings.boxes[n], as_boxes([own.box for own in self._objects])
            if n not in taken and overlaps(box[None], known).max(initial=0) < 0.5:
                own = _Object(
                    next(self._ids), box, sightings.odds[n], sightings.looks[n], shares[n]
                )
                self._objects.append(own)
                born[own] = n
        self._objects.sort(key=lambda own: -max(own.confidences().max(), own.need_of_naming() / 4))
        del self._objects[MOST_TRACKS:]
        return {own: n for own, n in born.items() if own in self._objects}

    def _tracks(self) -> list[Track]:
        tracks = []
        for own in self._objects:
            chances = own.confidences()
            best, (x, y, width, height) = int(chances.argmax()), own.box.tolist()
            tracks.append(
                Track(own.id, self._labels[best], float(chances[best]), (x, y, width, height))
            )
        return without_doubles(tracks)


def without_doubles(tracks: Sequence[Track]) -> list[Track]:
    """A box that lies within a surer one of its label, or around it, has no confidence left."""
    ordered = sorted(tracks, key=lambda track: -track.confidence)
    boxes = as_boxes([track.box for track in ordered])
    within = intersections(boxes, boxes) > _PART * np.minimum(areas(boxes)[:, None], areas(boxes))
    for n, track in enumerate(ordered):
        rivals = (ordered[m] for m in np.flatnonzero(within[n, :n]))
        if any(rival.label == track.label and rival.confidence for rival in rivals):
            ordered[n] = track._replace(confidence=0.0)
    return ordered


def _correct(own: _Object, sightings: Sightings, n: int, clarity: float, seen: float) -> None:
    """The first sightings count alike. One of a half hidden or half still object counts little."""
    own.sightings, own.misses, own.unnamed_for = own.sightings + 1, 0.0, own.unnamed_for + 1
    box_gain, gain = (clarity * max(least, 1 / own.sightings) for least in (_BOX_GAIN, _ODDS_GAIN))
    own.box = own.box + box_gain * (sightings.boxes[n] - own.box)
    own.odds = own.odds + gain * (sightings.odds[n] - own.odds)
    own.look = own.look + gain * (sightings.looks[n] - own.look)
    own.seen += gain * (seen - own.seen)
