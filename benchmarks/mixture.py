"""Simulate a set of pictures under mixed motions, sizes, sensors, noise and clutter.

    python benchmarks/mixture.py objects/train --out mixture --shots 3

The pictures are those beside a labelled set's recordings.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from eventclip_ros.datasets.folders import choose_shots, find_dataset
from eventclip_ros.datasets.taught import write_example
from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.events.simulator import SimulatedCamera
from eventclip_ros.recordings.pictures import spread_pictures
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.progress import tracked

SENSORS = (Sensor(128, 128), Sensor(128, 128), Sensor(240, 180), Sensor(346, 260))
SECONDS = 1.2


def film(picture: Image.Image, clutter: Image.Image, random: np.random.Generator) -> Chunk:
    """The picture turns and drifts. In one take of four, another moves behind it."""
    sensor = SENSORS[random.integers(len(SENSORS))]
    side = random.uniform(0.35, 0.9) * sensor.height
    picture = picture.convert("L").filter(
        ImageFilter.GaussianBlur(random.uniform(0, 0.5) * 300 / side)
    )
    picture.thumbnail((round(2 * side), round(2 * side)))
    size = 2 * sensor.width, 2 * sensor.height
    scene = Image.new("L", size, int(np.median(np.asarray(picture)[[0, -1]])))
    if random.random() < 0.25:
        scene = Image.blend(scene, clutter.convert("L").resize(size), 0.6)
    scene.paste(picture, ((size[0] - picture.width) // 2, (size[1] - picture.height) // 2))
    turn, drift, level = random.normal(0, 8), random.normal(0, 8, 2), scene.getpixel((0, 0))
    views = (
        (
            round(1e6 * SECONDS * t),
            scene.rotate(
                turn * (t - 0.5),
                Image.Resampling.BILINEAR,
                translate=tuple(drift * t),
                fillcolor=level,
            ).reduce(2),
        )
        for t in np.linspace(0, 1, 13)
    )
    threshold, noise_hz = random.uniform(0.15, 0.4), 10 ** random.uniform(-1.3, 0)
    camera = SimulatedCamera(
        sensor, threshold=threshold, noise_hz=noise_hz, seed=int(random.integers(1 << 30))
    )
    return Chunk.of(Events.join([chunk.events for chunk in camera.watch(views)]), sensor)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--shots", type=int, default=3)
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    samples = choose_shots(find_dataset(arguments.folder, ("train",)), arguments.shots, 1)
    pictures = [Image.fromarray(spread_pictures(sample.open(), 1)[0]) for sample in samples]
    for index, sample in tracked("Simulating", list(enumerate(samples))):
        take = film(pictures[index], pictures[random.integers(len(pictures))], random)
        write_example(take, arguments.out / sample.label / f"{index}.npz")


if __name__ == "__main__":
    main()
