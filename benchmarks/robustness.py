"""Print models' top-1 on a set's pictures, simulated anew under changed motion, light and noise.

python benchmarks/robustness.py objects/test MODEL [MODEL ...]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from eventclip_ros.datasets.folders import choose_shots, find_dataset
from eventclip_ros.events.simulator import SimulatedCamera, View, circle_over, fill_sensor
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.classify import classify_recording
from eventclip_ros.recordings.pictures import spread_pictures
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.support.progress import tracked

SENSOR, SECONDS = Sensor(240, 180), 0.3


def pan_over(picture: Image.Image) -> Iterator[View]:
    """Ten pixels to the right."""
    scene = fill_sensor(picture, SENSOR, 6)
    for share in np.linspace(0, 1, 41):
        box = (1 + 10 * share, 6, 1 + 10 * share + SENSOR.width, 6 + SENSOR.height)
        yield round(1e6 * SECONDS * share), scene.resize(SENSOR, Image.Resampling.BILINEAR, box)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--shots", type=int, default=2)
    arguments = parser.parse_args()
    dataset = find_dataset(arguments.folder, ("test",))
    models = [
        load_model(RecognizerSettings(model=m, labels=dataset.labels)) for m in arguments.models
    ]
    hits: dict[str, list[list[bool]]] = {}
    for sample in tracked("Simulating", choose_shots(dataset, arguments.shots, 0)):
        picture = Image.fromarray(spread_pictures(sample.open(), 1)[0]).convert("L")
        circles = list(circle_over(picture, SENSOR, SECONDS))
        conditions = {
            "Circles": (circles, 0.1),
            "A straight pan": (list(pan_over(picture)), 0.1),
            "Circles, at a fifth of the light": (
                [(t, v.point(lambda x: x * 0.48)) for t, v in circles],
                0.1,
            ),
            "Circles, with 5 Hz of noise": (circles, 5.0),
        }
        for name, (views, noise_hz) in conditions.items():
            chunks = list(SimulatedCamera(SENSOR, noise_hz=noise_hz).watch(views))
            recording = Recording(sample.path, "simulated", chunks.__iter__)
            answers = (classify_recording(recording, model).ranking[0][0] for model in models)
            hits.setdefault(name, []).append([answer == sample.label for answer in answers])
    for name, rows in hits.items():
        print(f"| {name} | {' | '.join(f'{100 * share:.1f}' for share in np.mean(rows, 0))} |")


if __name__ == "__main__":
    main()
