"""A simulated event camera: each pixel fires when its log intensity has moved by a threshold."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.events.jit import kernel
from eventclip_ros.spec.sensor import Sensor

View = tuple[int, Image.Image]
"""What is before the camera at a time in µs, at the sensor's size."""

_STEP_US = 5000

_LOG_INTENSITY = np.log((np.arange(256) / 255) ** 2.2 + 0.02).astype(np.float32)


class SimulatedCamera:
    """Turns a sequence of pictures into events."""

    def __init__(
        self, sensor: Sensor, *, threshold: float = 0.3, noise_hz: float = 0.1, seed: int = 0
    ) -> None:
        """`noise_hz` is each pixel's rate of events without a cause."""
        self.sensor = sensor
        self._noise_hz = noise_hz
        self._random = np.random.default_rng(seed)
        spread = self._random.normal(1, 0.15, sensor[::-1]).clip(0.5, 1.5)
        self._thresholds = (threshold * spread).astype(np.float32)

    def watch(self, views: Iterable[View]) -> Iterator[Chunk]:
        """One chunk for the time between each two views."""
        stream = iter(views)
        start_us, first = next(stream)
        before = _LOG_INTENSITY[np.asarray(first.convert("L"))]
        # A running sensor's pixels are each somewhere on their way to the next event.
        levels = before + self._thresholds * self._random.uniform(-1, 1, before.shape).astype("f4")
        for end_us, view in stream:
            now = _LOG_INTENSITY[np.asarray(view.convert("L"))]
            pixels, on, when = _crossings(
                before.ravel(), now.ravel(), levels.ravel(), self._thresholds.ravel()
            )
            noise = self._random.poisson(self._noise_hz * now.size * (end_us - start_us) / 1e6)
            pixels = np.r_[pixels, self._random.integers(now.size, size=noise)]
            on = np.r_[on, self._random.integers(2, size=noise)]
            when = np.r_[when, self._random.random(noise)]
            y, x = np.divmod(pixels, self.sensor.width)
            t_us = start_us + (when * (end_us - start_us)).astype(np.int64)
            events = Events.of(x, y, on, t_us)[np.argsort(t_us, kind="stable")]
            yield Chunk(events, self.sensor, start_us, end_us, start_us * 1000)
            start_us, before = end_us, now


def fill_sensor(picture: Image.Image, sensor: Sensor, margin: int = 0) -> Image.Image:
    """The whole picture, as large as fits, with its edges drawn out to the sensor and a margin."""
    scale = min(sensor.width / picture.width, sensor.height / picture.height)
    width, height = (max(round(side * scale), 1) for side in picture.size)
    pixels = np.asarray(picture.resize((width, height), Image.Resampling.LANCZOS))
    spares = (sensor.height - height, sensor.width - width)
    border = [(spare // 2 + margin, (spare + 1) // 2 + margin) for spare in spares]
    return Image.fromarray(np.pad(pixels, border + [(0, 0)] * (pixels.ndim - 2), mode="edge"))


def circle_over(picture: Image.Image, sensor: Sensor, seconds: float) -> Iterator[View]:
    """A grey or RGB picture, from a camera that moves in small circles, three a second."""
    radius = max(sensor) / 100
    margin = int(radius) + 1
    scene = fill_sensor(picture, sensor, margin)
    for t_us in range(0, round(seconds * 1e6) + 1, _STEP_US):
        angle = 2 * np.pi * 3 * t_us / 1e6
        x, y = margin + radius * np.cos(angle), margin + radius * np.sin(angle)
        box = (x, y, x + sensor.width, y + sensor.height)
        yield t_us, scene.resize(sensor, Image.Resampling.BILINEAR, box)


def drifting(
    backdrop: Iterable[View], things: Sequence[Image.Image], period_s: float
) -> Iterator[View]:
    """Pictures side by side before the backdrop, each on a circle of its own."""
    for t_us, view in backdrop:
        page, column = view.copy(), view.width / max(len(things), 1)
        for n, thing in enumerate(things):
            angle = (-1) ** n * 2 * np.pi * t_us / 1e6 / period_s
            x = (n + 0.5) * column - thing.width / 2 + view.height / 14 * np.cos(angle)
            y = (view.height - thing.height) / 2 + view.height / 14 * np.sin(angle)
            shift = 1, 0, int(x) - x, 0, 1, int(y) - y
            moved = thing.convert("RGBA").transform(
                (thing.width + 1, thing.height + 1),
                Image.Transform.AFFINE,
                shift,
                Image.Resampling.BILINEAR,
            )
            page.paste(moved, (int(x), int(y)), moved)
        yield t_us, page


def still(view: Image.Image, seconds: float) -> Iterator[View]:
    """As `hold`, in steps that are fine enough for something to move before it."""
    return ((t_us, view) for t_us in range(0, round(seconds * 1e6) + 1, _STEP_US))


def hold(view: Image.Image, seconds: float) -> Iterator[View]:
    """A scene in which nothing moves."""
    end_us = round(seconds * 1e6)
    return ((t_us, view) for t_us in (*range(0, end_us, 20 * _STEP_US), end_us))


@kernel
def _crossings(
    before: NDArray[np.float32],
    now: NDArray[np.float32],
    levels: NDArray[np.float32],
    thresholds: NDArray[np.float32],
) -> tuple[NDArray[np.int32], NDArray[np.bool_], NDArray[np.float32]]:
    """Pixel, polarity and share of the interval for each threshold crossed. Moves `levels`."""
    steps = ((now - levels) / thresholds).astype(np.int32)
    total = np.abs(steps).sum()
    pixels, on = np.empty(total, np.int32), np.empty(total, np.bool_)
    when = np.empty(total, np.float32)
    n = 0
    for pixel in range(len(steps)):
        for _ in range(abs(steps[pixel])):
            levels[pixel] += thresholds[pixel] if steps[pixel] > 0 else -thresholds[pixel]
            share = (levels[pixel] - before[pixel]) / (now[pixel] - before[pixel])
            pixels[n], on[n] = pixel, steps[pixel] > 0
            when[n] = min(share, 0.999) if share > 0 else 0
            n += 1
    return pixels, on, when
