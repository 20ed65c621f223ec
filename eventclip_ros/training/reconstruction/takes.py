"""Training pairs: a scene in random motion before a random sensor, and its true picture.

The sensor here is not `events/simulator.py`: it also lags, loses events and has hot pixels, and
it takes a whole take at once, for speed.
"""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from eventclip_ros.events.events import Events
from eventclip_ros.events.jit import kernel
from eventclip_ros.frames.bins import render_bins
from eventclip_ros.spec.sensor import Box
from eventclip_ros.training.reconstruction.scenes import SIDE, SceneMaker

Floats = NDArray[np.float32]
_STEPS = 24
_POOL = 400


class TakeMaker:
    """Draws from a pool of scenes, which it fills and renews as it goes."""

    def __init__(self, seed: int, least_travel: float = 2.0) -> None:
        """Edges travel between `least_travel` and 24 pixels in a take."""
        self._least_travel = least_travel
        self._random = np.random.default_rng(seed)
        self._painter = SceneMaker(self._random)
        self._scenes: dict[int, tuple[Floats, Floats]] = defaultdict(self._scene)
        self._masks: dict[int, Floats] = defaultdict(self._mask)

    def batch(self, count: int, side: int) -> tuple[NDArray[np.uint8], Floats]:
        """Time bins [count, BINS, side, side] and pictures [count, 1, side, side] in 0..1."""
        slot = int(self._random.integers(_POOL))
        self._scenes[slot], self._masks[slot] = self._scene(), self._mask()
        planes, pictures = zip(*(self._take(side) for _ in range(count)), strict=True)
        return np.stack(planes), np.stack(pictures)[:, None]

    def _scene(self) -> tuple[Floats, Floats]:
        """A sharp picture, and its log intensity behind a lens."""
        picture = (self._painter.scene() / 255).astype(np.float32)
        seen = gaussian_filter(picture, self._random.uniform(0.3, 1.0))
        dark = np.exp(self._random.uniform(np.log(0.01), np.log(0.1)))
        return picture, np.log(seen ** self._random.uniform(1.6, 2.4) + dark).astype(np.float32)

    def _mask(self) -> Floats:
        side = int(self._random.uniform(60, 220))
        mask = np.asarray(self._painter.outline(side), np.float32) / 255
        return np.pad(mask, ((SIDE - side) // 2, (SIDE - side + 1) // 2))

    def _motion(self, side: int, length: float) -> Floats:
        """Shift in x and y, turn and log zoom at each step: straight, curved or in saccades."""
        random, t = self._random, np.linspace(0, 1, _STEPS)
        kind = random.random()
        heading = np.full(
            _STEPS,
            random.uniform(0, 2 * np.pi)
            if random.random() < 0.8
            else np.pi / 2 * random.integers(4),
        )
        if kind < 0.3:
            heading += t * random.normal(0, 3)
        elif kind < 0.65:
            for corner in random.uniform(0, 1, random.integers(1, 4)):
                heading += (t > corner) * random.uniform(-np.pi, np.pi)
        speed = length / _STEPS * np.exp(random.normal(0, 0.3) * (t - 0.5))
        twist = random.normal(0, 0.6, 2) * (random.random(2) < 0.35) / side
        steps = np.stack(
            [speed * np.cos(heading), speed * np.sin(heading), *np.outer(twist, speed)], 1
        )
        path = np.cumsum(np.r_[np.zeros((1, 4)), steps], 0)
        return (path - path[_STEPS // 2]).astype(np.float32)

    def _poses(self, side: int, length: float, spread: float) -> Floats:
        """Affine maps [steps + 1, 2, 3] from the sensor to the scene."""
        random = self._random
        dx, dy, turn, zoom = self._motion(side, length).T
        scale = np.exp(zoom + random.uniform(-0.15, 0.25))
        turn = turn + np.pi / 2 * random.integers(4) + random.normal(0, 0.08)
        cos, sin = scale * np.cos(turn), scale * np.sin(turn)
        flip, middle = random.choice([-1, 1]), side / 2
        x, y = SIDE / 2 + random.uniform(-spread, spread, 2)
        rows = [
            [flip * cos, -sin, x + dx - (flip * cos - sin) * middle],
            [flip * sin, cos, y + dy - (flip * sin + cos) * middle],
        ]
        return np.ascontiguousarray(np.transpose(rows, (2, 0, 1)), np.float32)

    def _take(self, side: int) -> tuple[NDArray[np.uint8], Floats]:
        random = self._random
        length = np.exp(random.uniform(np.log(self._least_travel), np.log(24)))
        (back, back_log), (front, front_log) = (
            self._scenes[i] for i in random.integers(_POOL, size=2).tolist()
        )
        mask = self._masks[int(random.integers(_POOL))]
        layered = random.random() < 0.3
        back_poses = self._poses(
            side, length * (random.uniform(0, 1) if layered else 1), (SIDE - 1.3 * side) / 2
        )
        front_poses = self._poses(side, length, side / 3)

        def film(back: Floats, front: Floats, steps: slice) -> Floats:
            views = _warp(back, back_poses[steps], side)
            if layered:
                views += _warp(mask, front_poses[steps], side) * (
                    _warp(front, front_poses[steps], side) - views
                )
            return views

        # A low threshold also stands for a large sensor, several of whose pixels share a cell.
        threshold = np.exp(random.uniform(np.log(0.15), np.log(0.7))) * (
            0.4 if random.random() < 0.12 else 1
        )
        thresholds = threshold * random.normal(1, random.uniform(0.05, 0.3), (side, side)).clip(0.3)
        real = random.random() < 0.5  # Slow, lopsided and lossy pixels.
        pixels, on, when = _sense(
            film(back_log, front_log, slice(None)).reshape(_STEPS + 1, -1),
            thresholds.astype(np.float32).ravel(),
            random.uniform(-1, 1, side * side).astype(np.float32)
            * np.float32(random.uniform(0.3, 1)),
            np.float32(np.exp(random.normal(0, 0.25 * real + 0.03))),
            np.float32(1 / (1 + real * random.exponential(0.5) * _STEPS / length)),
        )
        if len(pixels) < 0.12 * side * side and random.random() < 0.8:  # Too little to learn from.
            return self._take(side)
        kept = random.random(len(pixels)) > real * random.uniform(0, 0.4)
        noise = int(side * side * np.exp(random.uniform(np.log(0.003), np.log(0.2))))
        hot = np.repeat(
            random.integers(side * side, size=random.poisson(0.5)), random.integers(5, 60)
        )
        pixels = np.r_[pixels[kept], random.integers(side * side, size=noise), hot]
        on = np.r_[
            on[kept],
            random.random(noise) < random.uniform(0.2, 0.8),
            np.full(len(hot), random.random() < 0.5),
        ]
        when = np.r_[when[kept], random.uniform(0, _STEPS, noise + len(hot))].astype(np.float32)
        order = np.argsort(
            when
            + random.standard_normal(len(when), np.float32)
            * np.float32(random.uniform(0.2, 0.5 + real))
        )
        y, x = np.divmod(pixels[order], side)
        planes = render_bins(
            Events.of(x, y, on[order], np.zeros(len(x))), Box(0, 0, side, side), side
        )
        middle = int(np.clip(np.median(when) + 0.5, 0, _STEPS))
        return planes, film(back, front, slice(middle, middle + 1))[0]


@kernel
def _warp(image: Floats, poses: Floats, side: int) -> Floats:
    """The bilinear view [side, side] under each pose."""
    views = np.empty((len(poses), side, side), np.float32)
    last, zero, one = np.float32(SIDE - 1.001), np.float32(0), np.uint32(1)
    for step in range(len(poses)):
        a, b, c, d, e, f = poses[step].ravel()
        for y in range(side):
            for x in range(side):
                u = min(max(a * np.float32(x) + b * np.float32(y) + c, zero), last)
                v = min(max(d * np.float32(x) + e * np.float32(y) + f, zero), last)
                i, j = np.uint32(u), np.uint32(v)
                u, v = u - np.float32(i), v - np.float32(j)
                upper = image[j, i] + u * (image[j, i + one] - image[j, i])
                lower = image[j + one, i] + u * (image[j + one, i + one] - image[j + one, i])
                views[step, y, x] = upper + v * (lower - upper)
    return views


@kernel
def _sense(
    views: Floats, thresholds: Floats, phases: Floats, off_ratio: np.float32, follow: np.float32
) -> tuple[NDArray[np.int64], NDArray[np.bool_], Floats]:
    """Each event's pixel, polarity and step. A pixel closes `follow` of its lag a step."""
    room = 12 * views.shape[1]
    pixels, on, when = (
        np.empty(room, np.int64),
        np.empty(room, np.bool_),
        np.empty(room, np.float32),
    )
    seen = views[0].copy()
    levels = seen + phases * thresholds * np.minimum(off_ratio, np.float32(1))
    n = 0
    for step in range(1, len(views)):
        for i in range(len(seen)):
            seen[i] += follow * (views[step, i] - seen[i])
        for i in range(len(seen)):
            while n < room and not -thresholds[i] * off_ratio < seen[i] - levels[i] < thresholds[i]:
                pixels[n], on[n], when[n] = i, seen[i] > levels[i], step - 0.5
                levels[i] += thresholds[i] if on[n] else -thresholds[i] * off_ratio
                n += 1
    return pixels[:n], on[:n], when[:n]
