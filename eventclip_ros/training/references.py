"""Makes the references: shapes that are nothing in particular, as an event camera sees them.

python -m eventclip_ros.training.references eventclip_ros/models/references.safetensors
"""

import sys
from pathlib import Path

import numpy as np
import safetensors.torch
from PIL import Image, ImageDraw, ImageFilter

from eventclip_ros.events.denoise import Denoiser
from eventclip_ros.events.events import Events
from eventclip_ros.events.simulator import SimulatedCamera
from eventclip_ros.frames.render import renderer_for
from eventclip_ros.models.encoders.reconstruction import Reconstruction, shipped_weights
from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.spec.presets import PRESETS
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.atomic import draft_of

COUNT = 96
SENSOR, _CANVAS = Sensor(128, 128), 384


def draw_shape(random: np.random.Generator) -> tuple[Image.Image, int]:
    """A round, boxy or jagged body with a few parts and some shading, and the level behind it."""
    on_light = random.random() < 0.75
    back = int(random.uniform(150, 230) if on_light else random.uniform(20, 70))
    draw = ImageDraw.Draw(picture := Image.new("L", (_CANVAS, _CANVAS), back))
    aspect = 2 ** -(2.8 * random.random() ** 2)
    for part in range(random.integers(1, 5)):
        if random.random() < 0.35:
            angles = np.sort(random.uniform(0, 2 * np.pi, random.integers(4, 12)))
            radii = random.uniform(0.6, 1, len(angles))
        else:  # A superellipse: an ellipse at a power of 2, and a box at a high one.
            angles, power = np.linspace(0, 2 * np.pi, 64), random.choice([2, 2, 3, 12])
            radii = (np.abs(np.cos(angles)) ** power + np.abs(np.sin(angles)) ** power) ** (
                -1 / power
            )
        radii = radii * random.uniform(65, 115) / (1 + part)
        x, y = random.normal(0, 35, 2) if part else (0, 0)
        points = np.stack([x + radii * np.cos(angles), (y + radii * np.sin(angles)) * aspect], 1)
        level = random.uniform(15, 120) if on_light else random.uniform(110, 240)
        draw.polygon((points + _CANVAS / 2).ravel().tolist(), int(level))
    shading = Image.fromarray(random.normal(1, random.uniform(0, 0.3), (16, 16)).astype(np.float32))
    levels = np.asarray(picture) * np.asarray(
        shading.resize(picture.size, Image.Resampling.BICUBIC)
    )
    shaded = np.where(np.asarray(picture) == back, back, levels.clip(5, 255)).astype(np.uint8)
    return Image.fromarray(shaded).filter(ImageFilter.GaussianBlur(random.uniform(1, 5))), back


def film(seed: int) -> Events:
    """The shape turns and drifts for a second."""
    picture, back = draw_shape(random := np.random.default_rng(seed))
    start, turn, drift = random.uniform(0, 360), random.normal(0, 20), random.normal(0, 9, 2)
    views = (
        (
            round(1e6 * t),
            picture.rotate(
                start + turn * t,
                Image.Resampling.BILINEAR,
                translate=tuple(drift * t),
                fillcolor=back,
            ).resize(SENSOR, Image.Resampling.BOX),
        )
        for t in np.linspace(0, 1, 16)
    )
    camera = SimulatedCamera(SENSOR, threshold=random.uniform(0.15, 0.35), noise_hz=0.3, seed=seed)
    events = Events.join([chunk.events for chunk in camera.watch(views)])
    return Denoiser(SENSOR, support_us=100_000).filter(events)


def references_file(count: int = COUNT) -> bytes:
    framing = PRESETS["default"].framing
    reconstruction = Reconstruction(shipped_weights(), Runtime.choose("cpu", "fp32"), framing)
    views = (renderer_for(framing).views(film(seed), SENSOR)[0] for seed in range(count))
    pictures = (reconstruction.picture(view).clamp(0, 1) for view in views)
    return safetensors.torch.save(
        {f"{n:03}": (255 * x).round().byte() for n, x in enumerate(pictures)}
    )


if __name__ == "__main__":
    with draft_of(Path(sys.argv[1])) as draft:
        draft.write_bytes(references_file())
