"""Which of the detector's boxes is which object, and what the evidence on each adds up to."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from eventclip_ros.decision.calibration import Floats, sigmoid
from eventclip_ros.spec.tracks import THRESHOLD, Rectangle, Track
from eventclip_ros.tracking.boxes import Boxes, areas, as_boxes, in_view, intersections, overlaps
from eventclip_ros.tracking.sightings import Naming, Sightings, confidences, promise

MOST_TRACKS = 16
_BIRTH, _MATCHABLE = -2.5, -5.0
_LEAST_OVERLAP = 0.3
_LOOK_WEIGHT, _ODDS_WEIGHT = 0.5, 0.1
_BOX_GAIN, _ODDS_GAIN = 0.4, 0.3
_SIGHTING_BONUS, _MOST_SIGHTINGS = 0.5, 4
_MISS_COST, _MOST_MISSES = 0.5, 4.0
_NAMINGS, _RENAME_EVERY = 3, 12
_PART, _PART_COST = 0.7, 2.0
_SHOWN_SHARE, _FILLED_SHARE = 0.2, 0.35
# Two sightings of one object seldom have a cosine below 0.65, and two objects seldom above 0.4.
_SAME_LOOK = 0.5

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
    born_with: set[int] = field(default_factory=set)
    """The objects that it has always lain within, or around."""
    sightings: int = 1
    misses: float = 0.0
    namings: deque[Naming] = field(default_factory=lambda: deque(maxlen=_NAMINGS + 1))
    named: int = 0
    unnamed_for: int = 0

    def confidences(self, doubt: float = 0.0) -> Floats:
        bonus = _SIGHTING_BONUS * (min(self.sightings, _MOST_SIGHTINGS) - 1)
        return confidences(self.odds + bonus - _MISS_COST * self.misses - doubt, self.namings)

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
        size: tuple[int, int],
        seen: Seen,
        name: Callable[[Boxes, int], Naming],
    ) -> list[Track]:
        """`followed` tells where objects have moved to. `name` is called once at most."""
        for own in self._objects:
            own.box = np.array(followed.get(own.id, own.box), np.float64)
        self._objects = [own for own in self._objects if in_view(own.box, size)]
        sure = [own for own in self._objects if own.confidences().max() >= THRESHOLD]
        shares, matches = seen(sightings.boxes, as_boxes([])), self._match(sightings)
        for own in self._objects:
            covers = as_boxes(
                [other.box for other in sure if other in matches and _may_cover(other, own)]
            )
            clarity = min(float(seen(own.box[None], covers)[0]) / own.seen, 1.0)
            if own in matches:
                _correct(own, sightings, matches[own], clarity, shares[matches[own]])
            else:
                own.misses += clarity**2
        self._objects = [own for own in self._objects if own.misses < _MOST_MISSES]
        matches |= self._births(sightings, shares, set(matches.values()))
        boxes = as_boxes([own.box for own in self._objects])
        for own, row in zip(self._objects, _within(boxes), strict=True):
            own.born_with &= {self._objects[n].id for n in np.flatnonzero(row)}
        if matches and (own := max(matches, key=_Object.need_of_naming)).need_of_naming():
            box = sightings.boxes[matches[own]]
            own.namings.append(_without_others(name(box, own.named), box, own, sure))
            own.named, own.unnamed_for = own.named + 1, 0
        return self._tracks()

    def _match(self, sightings: Sightings) -> dict[_Object, int]:
        if not (self._objects and len(sightings.boxes)):
            return {}
        overlap = overlaps(as_boxes([own.box for own in self._objects]), sightings.boxes)
        odds = promise(sightings.odds)
        alike = np.stack([own.look for own in self._objects]) @ sightings.looks.T
        gains = overlap + _LOOK_WEIGHT * alike + _ODDS_WEIGHT * (odds - _MATCHABLE)
        gains *= (overlap >= _LEAST_OVERLAP) & (odds > _MATCHABLE) & (alike > _SAME_LOOK)
        # An object that is well known has the first choice.
        gains *= np.array([[0.2 + own.confidences().max()] for own in self._objects])
        pairs = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
        return {self._objects[row]: int(column) for row, column in pairs if gains[row, column] > 0}

    def _births(self, sightings: Sightings, shares: Floats, taken: set[int]) -> dict[_Object, int]:
        born = {}
        for n in np.flatnonzero(promise(sightings.odds) > _BIRTH).tolist():
            alike = (own for own in self._objects if own.look @ sightings.looks[n] > _SAME_LOOK)
            box, known = sightings.boxes[n], as_boxes([own.box for own in alike])
            if n not in taken and overlaps(box[None], known).max(initial=0) < 0.5:
                own = _Object(
                    next(self._ids), box, sightings.odds[n], sightings.looks[n], shares[n]
                )
                own.born_with = {other.id for other in self._objects}
                self._objects.append(own)
                born[own] = n
        self._objects.sort(key=lambda own: -max(own.confidences().max(), own.need_of_naming() / 4))
        del self._objects[MOST_TRACKS:]
        return {own: n for own, n in born.items() if own in self._objects}

    def _tracks(self) -> list[Track]:
        tracks, ordered = [], sorted(self._objects, key=lambda own: -own.confidences().max())
        for n, own in enumerate(ordered):
            is_part = any(not _may_cover(other, own) for other in ordered[:n])
            chances = own.confidences(_PART_COST * is_part)
            best, (x, y, width, height) = int(chances.argmax()), own.box.tolist()
            tracks.append(
                Track(own.id, self._labels[best], float(chances[best]), (x, y, width, height))
            )
        return without_doubles(tracks)


def _within(boxes: Boxes) -> NDArray[np.bool_]:
    """[N, N]: whether either of two lies mostly in the other."""
    return intersections(boxes, boxes) > _PART * np.minimum(areas(boxes)[:, None], areas(boxes))


def without_doubles(tracks: Sequence[Track]) -> list[Track]:
    """A box that lies within a surer one of its label, or around it, has no confidence left."""
    ordered = sorted(tracks, key=lambda track: -track.confidence)
    within = _within(as_boxes([track.box for track in ordered]))
    for n, track in enumerate(ordered):
        rivals = (ordered[m] for m in np.flatnonzero(within[n, :n]))
        if any(rival.label == track.label and rival.confidence for rival in rivals):
            ordered[n] = track._replace(confidence=0.0)
    return ordered


def _without_others(naming: Naming, box: Boxes, own: _Object, others: list[_Object]) -> Naming:
    """A crop that shows much of a surer object, or much that is it, says nothing for its label."""
    odds = naming.odds.copy()
    for other in others:
        chances, shared = other.confidences(), intersections(box[None], other.box[None]).item()
        surer = other.named and chances.max() > own.confidences().max()
        if surer and shared > min(_SHOWN_SHARE * areas(other.box), _FILLED_SHARE * areas(box)):
            odds[chances.argmax()] = odds.min()
    return naming._replace(odds=odds)


def _may_cover(other: _Object, own: _Object) -> bool:
    """Not if one is a part of the other, as it has been from its first sighting."""
    return other is not own and other.id not in own.born_with and own.id not in other.born_with


def _correct(own: _Object, sightings: Sightings, n: int, clarity: float, seen: float) -> None:
    """The first sightings count alike. One of a half hidden or half still object counts little."""
    own.sightings, own.misses, own.unnamed_for = own.sightings + 1, 0.0, own.unnamed_for + 1
    box_gain, gain = (clarity * max(least, 1 / own.sightings) for least in (_BOX_GAIN, _ODDS_GAIN))
    own.box = own.box + box_gain * (sightings.boxes[n] - own.box)
    own.odds = own.odds + gain * (sightings.odds[n] - own.odds)
    own.look = own.look + gain * (sightings.looks[n] - own.look)
    own.look /= np.linalg.norm(own.look)
    own.seen += gain * (seen - own.seen)
