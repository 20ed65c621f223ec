"""Fit the boxes' calibration, and print it.

    python benchmarks/calibrate_boxes.py scenes/train --tracks tracks/train
    python benchmarks/calibrate_boxes.py scenes/train --rgb

The first folder has a boxes.json in COCO's format. In the second, each recording has a CSV of its
tracks beside it. The classifier names the boxes that `evaluate --boxes` would have it name.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from eventclip_ros.datasets.boxes import read_coco, read_tracks
from eventclip_ros.decision.box_calibration import EVENTS, BoxCalibration, Cues, Weights
from eventclip_ros.models.detection.detector import Detector, Scene
from eventclip_ros.models.detection.store import load_detector
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.detect import MOST_NAMED, RGB_TOKENS, ending_of
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.pictures import with_rgb
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.settings import RecognizerSettings, WindowerSettings
from eventclip_ros.spec.tracks import Rectangle
from eventclip_ros.support.progress import tracked
from eventclip_ros.tracking.boxes import as_boxes, overlaps
from eventclip_ros.tracking.sightings import promise

Truths = Sequence[tuple[str, Rectangle]]
_SCENES_BESIDE_TRACKS = 0.03
_TIMES_S = (0.6, 1.0, 1.4, 1.8, 4.6, 5.0, 5.4, 5.8)


class Row(NamedTuple):
    """One picture's boxes. `margins` are NaN for those that were not named."""

    cues: Cues
    margins: np.ndarray
    right: np.ndarray
    weights: np.ndarray


def row_of(recording: Recording, truths: Truths, detector: Detector, *, rgb: bool) -> Iterator[Row]:
    ending = ending_of(recording, detector, WindowerSettings())
    scene: Scene
    for scene in (own for own in ending.scenes if (own.view is None) == rgb):
        found = detector.propose(scene, *[RGB_TOKENS] * rgb)
        margins, right = np.full(found.cues.logits.shape, np.nan), np.zeros(found.cues.logits.shape)
        for n in np.argsort(-promise(detector.calibrated(scene, found).odds))[:MOST_NAMED]:
            features = detector.features(scene, found.boxes[n], cache=True)
            margins[n] = detector.margins(scene, features)
        boxes = ending.carried(scene, found.boxes)
        for label, box in truths:
            close = overlaps(boxes, as_boxes(box))[:, 0] >= 0.5
            right[close, detector.model.spec.labels.index(label)] = 1
        # A robot is given a few labels that it expects to see. So the absent ones count as ten.
        present = np.isin(detector.model.spec.labels, [label for label, _ in truths])
        yield Row(found.cues, margins, right, np.where(present, 1, 10 / (~present).sum()))


def fit(rows: Sequence[Row]) -> BoxCalibration:
    cues = Cues(*map(np.concatenate, zip(*(row.cues for row in rows), strict=True)))
    margins, right = (np.concatenate([row[k] for row in rows]) for k in (1, 2))
    weights = np.concatenate([np.broadcast_to(row.weights, row.right.shape) for row in rows])
    named = ~np.isnan(margins[:, 0])
    of_named = Cues(*(each[named] for each in cues))

    def loss(odds: np.ndarray, right: np.ndarray, weights: np.ndarray | float = 1.0) -> float:
        return float((weights * (np.logaddexp(0, odds) - right * odds)).sum() / right.sum())

    def named_loss(x: np.ndarray) -> float:
        odds = Weights(*x[:-1]).odds(of_named) + EVENTS._replace(margin=x[-1]).by_classifier(
            margins[named]
        )
        return loss(odds, right[named], weights[named])

    def object_loss(x: np.ndarray) -> float:
        return loss(Weights(0, 0, *x).odds(cues)[:, 0], right.max(1))

    unnamed, with_margin, any_object = (
        minimize(own, np.zeros(count)).x.round(2).tolist()
        for own, count in (
            (lambda x: loss(Weights(*x).odds(cues), right, weights), 5),
            (named_loss, 6),
            (object_loss, 3),
        )
    )
    return BoxCalibration(
        Weights(*unnamed), Weights(*with_margin[:-1]), with_margin[-1], Weights(0, 0, *any_object)
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tracks", type=Path)
    parser.add_argument("--rgb", action="store_true")
    arguments = parser.parse_args()
    coco = read_coco(arguments.folder / "boxes.json")
    names = {category.id: category.name for category in coco.categories}
    settings = RecognizerSettings(labels=tuple(names.values()))
    detector = load_detector(load_model(settings, fuses=arguments.rgb))
    rows: list[Row] = []
    for image in tracked("Scenes", coco.images):
        recording = with_rgb(open_recording(arguments.folder / image.file_name))
        own = [(names[a.category_id], a.bbox) for a in coco.annotations if a.image_id == image.id]
        rows += row_of(recording, own, detector, rgb=arguments.rgb)
    print("RGB" if arguments.rgb else "EVENTS", "=", fit(rows))
    rows = [row._replace(weights=_SCENES_BESIDE_TRACKS * row.weights) for row in rows]
    for file in tracked(
        "Tracks", sorted(arguments.tracks.glob("*.csv")) if arguments.tracks else []
    ):
        recording, moments = open_recording(file.with_suffix(".npz")), read_tracks(file)
        for t_s in _TIMES_S:
            own = [(track.label, track.box) for track in moments[t_s]]
            rows += row_of(recording.between(t_s - 0.6, t_s), own, detector, rgb=False)
    if arguments.tracks:
        print("TRACKED =", fit(rows))


if __name__ == "__main__":
    main()
