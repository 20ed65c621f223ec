"""The last seconds of events as coarse pictures, in which a box's motion can be measured."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventclip_ros.events.events import Events
from eventclip_ros.events.jit import kernel
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.tracking.boxes import Boxes, intersections

STEP_US = 16_667
KEPT_STEPS = 180
SPAN = 4
"""Steps in each of the two pictures that are compared."""
_MOST_CELLS = 176
_REACH = 7
_MOST_PROBES = 900
# Of the cells of a box, the share whose events must agree on a motion.
_LEAST_AGREEMENT, _LEAST_CELLS = 0.004, 5
_COVERED_WEIGHT = 0.15
# Along a straight edge every motion fits. This much of the score favours the last one, and more
# where another object passes, which would otherwise take the box along.
_INERTIA, _COVERED_INERTIA = 0.004, 0.06
# With less of the earlier picture's edges left, the object has stopped.
_LEAST_LEFT = 0.4


class Step(NamedTuple):
    t_us: int
    edges: NDArray[np.int8]
    """The sign of each cell's net change over the `SPAN` steps that end here."""
    active: bool


class Trail:
    """Steps are numbered from the first."""

    def __init__(self, sensor: Sensor) -> None:
        self._shift = ((max(sensor) - 1) // _MOST_CELLS).bit_length()
        shape = [(side - 1 >> self._shift) + 1 for side in sensor[::-1]]
        self._nets = np.zeros((SPAN, *shape), np.int16)
        self._steps: deque[Step] = deque(maxlen=KEPT_STEPS)
        self._counts: deque[int] = deque(maxlen=SPAN)
        self.newest = -1

    def add(self, t_us: int, events: Events) -> None:
        self.newest += 1
        self._counts.append(len(events))
        edges = _add(self._nets, self.newest % SPAN, events.x, events.y, events.on, self._shift)
        self._steps.append(Step(t_us, edges, sum(self._counts) >= _LEAST_CELLS))

    def step_at(self, t_us: int | None) -> int:
        """The nearest that is kept. None is the present."""
        if t_us is None or not self._steps:
            return self.newest
        ages = np.abs([step.t_us - t_us for step in reversed(self._steps)])
        return self.newest - int(ages.argmin())

    def velocity(
        self, number: int, box: Boxes, before: NDArray[np.float64], others: Boxes
    ) -> NDArray[np.float64]:
        """In pixels a step, of what the box holds at that step. With no events there, it is 0.

        The search starts from the velocity `before`. Where `others` lie, events count for less.
        """
        index = number - self.newest - 1
        if SPAN - index > len(self._steps) or not self._steps[index].active:
            return np.zeros(2)
        now, then, cell = (
            self._steps[index].edges,
            self._steps[index - SPAN].edges,
            1 << self._shift,
        )
        covered = intersections(box[None], others).max(initial=0) / max(box[2] * box[3], 1)
        inertia = _INERTIA + _COVERED_INERTIA * covered
        shift = _match(now, then, box / cell, before * SPAN / cell, others / cell, inertia)
        return shift * cell / SPAN


@kernel
def _add(
    nets: NDArray[np.int16],
    slot: int,
    xs: NDArray[np.uint16],
    ys: NDArray[np.uint16],
    ons: NDArray[np.uint8],
    shift: int,
) -> NDArray[np.int8]:
    net = nets[slot]
    net[:] = 0
    for i in range(len(xs)):
        net[ys[i] >> shift, xs[i] >> shift] += 2 * ons[i] - 1
    flat = nets.reshape(SPAN, -1)
    edges = np.empty(flat.shape[1], np.int8)
    for i in range(len(edges)):
        total = 0
        for part in range(SPAN):
            total += flat[part, i]
        # A lone event may be noise, and a strong edge must not drown the others.
        edges[i] = np.sign(total) * (1 + (abs(total) > 1) + (abs(total) > 3) + (abs(total) > 8))
    return edges.reshape(net.shape)


@kernel
def _match(
    now: NDArray[np.int8],
    then: NDArray[np.int8],
    box: Boxes,
    guess: NDArray[np.float64],
    others: Boxes,
    inertia: float,
) -> NDArray[np.float64]:
    """The shift, in cells, that best takes the earlier picture's edges to those in the box now."""
    rows, columns, side = now.shape[0], now.shape[1], 2 * _REACH + 1
    left, right = max(int(box[0]), 0), min(int(box[0] + box[2]) + 1, columns)
    top, bottom = max(int(box[1]), 0), min(int(box[1] + box[3]) + 1, rows)
    if right <= left or bottom <= top:
        return np.zeros(2)
    strength_then = np.abs(then[top:bottom, left:right]).sum()
    if np.abs(now[top:bottom, left:right]).sum() < _LEAST_LEFT * strength_then:
        return np.zeros(2)
    every = np.count_nonzero(now[top:bottom, left:right]) // _MOST_PROBES + 1
    middle_x, middle_y = round(guess[0]), round(guess[1])
    scores, seen = np.zeros((side, side), np.float32), 0
    for y in range(top, bottom):
        for x in range(left, right):
            seen += now[y, x] != 0
            if not now[y, x] or seen % every:
                continue
            # The corners of a box mostly show what lies behind its object.
            u, v = (x - box[0]) / box[2] - 0.5, (y - box[1]) / box[3] - 0.5
            weight = np.float32(now[y, x] * max(1 - 2.4 * (u * u + v * v), 0.05))
            for other in others:
                if 0 <= x - other[0] < other[2] and 0 <= y - other[1] < other[3]:
                    weight *= np.float32(_COVERED_WEIGHT)
                    break
            first_x, first_y = x - middle_x - _REACH, y - middle_y - _REACH
            low, high = max(-first_x, 0), min(columns - first_x, side)
            for j in range(max(-first_y, 0), min(rows - first_y, side)):
                for i in range(low, high):
                    scores[j, i] += weight * then[first_y + j, first_x + i]
    peak = scores.max()
    if peak * every < 2 * max(_LEAST_AGREEMENT * box[2] * box[3], _LEAST_CELLS):
        return np.zeros(2)
    away = (np.arange(side) - _REACH) ** 2
    best = np.argmax(scores - inertia * peak * (away.reshape(side, 1) + away.reshape(1, side)))
    j, i = divmod(int(best), side)
    return np.array(
        [middle_x + _REACH - _top(scores[j], i), middle_y + _REACH - _top(scores[:, i], j)]
    )


@kernel
def _top(scores: NDArray[np.float32], at: int) -> float:
    """Of the parabola through a score and its neighbours."""
    if not 0 < at < len(scores) - 1:
        return float(at)
    bend = 2 * scores[at] - scores[at - 1] - scores[at + 1]
    return at + min(max((scores[at + 1] - scores[at - 1]) / (2 * max(bend, 1e-6)), -0.5), 0.5)
