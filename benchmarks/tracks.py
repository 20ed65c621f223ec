"""IDF1 on a folder of recordings, each with a CSV of its tracks, beside ByteTrack's.

    pip install --no-deps supervision==0.26.1 defusedxml && python benchmarks/tracks.py tracks/test

ByteTrack gets the same results of the detector, one for each label, at the same late times. It has
no use for the classifier, so it is also run with that naming the best boxes of every picture.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import supervision

from eventclip_ros.datasets.boxes import read_tracks
from eventclip_ros.evaluation.tracks import evaluate_tracks, idf1
from eventclip_ros.models.detection.detector import Detector
from eventclip_ros.models.detection.store import load_detector
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.scene_recognizer import scene_of_window
from eventclip_ros.pipeline.windower import Windower
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.tracks import THRESHOLD, Track
from eventclip_ros.tracking.sightings import confidences, promise
from eventclip_ros.tracking.tracker import without_doubles

_RATE_HZ, _NAMED = 4, 4
_SETTINGS = RobotSettings.read(None, rate_hz=_RATE_HZ)
Results = list[tuple[float, list[Track]]]


def detections(file: Path, detector: Detector) -> Iterator[tuple[float, list[Track], list[Track]]]:
    """When each result takes effect, and its boxes without the classifier and with it."""
    windower = Windower(_SETTINGS.windower, detector.model.spec.framing.for_scenes())
    for tick in (tick for chunk in open_recording(file).chunks() for tick in windower.push(chunk)):
        if tick.window:
            boxes, odds, _ = detector.sight(scene := scene_of_window(tick.window, detector))
            plain: list[Track] = []
            named: list[Track] = []
            for rank, n in enumerate(np.argsort(-promise(odds))):
                namings = [detector.name(scene, boxes[n], cache=True)] if rank < _NAMED else []
                for found, chances in (
                    (plain, confidences(odds[n], [])),
                    (named, confidences(odds[n], namings)),
                ):
                    label = detector.model.spec.labels[chances.argmax()]
                    found.append(Track(0, label, float(chances.max()), tuple(boxes[n])))
            yield tick.stamp_ns / 1e9 + 1 / _RATE_HZ, without_doubles(plain), without_doubles(named)


def byte_track(results: Results, truths: Mapping[float, Sequence[Track]]) -> float:
    """Its last boxes stand until the next result."""
    tracker = supervision.ByteTrack(THRESHOLD - 0.1, lost_track_buffer=90, frame_rate=_RATE_HZ)
    standing: Results = [(-1.0, [])]
    for t_s, found in results:
        boxes = np.reshape([own.box for own in found], (-1, 4))
        kept = tracker.update_with_detections(
            supervision.Detections(
                np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]],
                confidence=np.array([own.confidence for own in found]),
                class_id=np.arange(len(found)),
            )
        )
        pairs = zip(kept.class_id, kept.tracker_id, strict=True) if len(kept) else ()
        standing.append((t_s, [found[n]._replace(id=id_) for n, id_ in pairs]))
    return idf1([([own for at, own in standing if at <= t_s][-1], truths[t_s]) for t_s in truths])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    figures, detector = defaultdict(list), None
    for file in sorted(parser.parse_args().folder.glob("*.csv")):
        truths, events = read_tracks(file), file.with_suffix(".npz")
        labels = [own.label for each in truths.values() for own in each] + ["dog", "car", "bottle"]
        settings = _SETTINGS.recognizer.changed(labels=tuple(dict.fromkeys(labels)))
        model = load_model(settings, reuse=detector.model.backbone if detector else None)
        detector = load_detector(model, detector.owl if detector else None)
        own = evaluate_tracks(open_recording(events), truths, detector, _SETTINGS)
        figures["eventclip_ros"].append(own.figures["idf1"] or 0.0)
        found = list(detections(events, detector))
        figures["ByteTrack"].append(byte_track([(t_s, x) for t_s, x, _ in found], truths))
        figures["ByteTrack, named"].append(byte_track([(t_s, x) for t_s, _, x in found], truths))
    for name, each in figures.items():
        print(f"{name:18}{np.mean(each):7.1%}  ", *(f"{100 * x:3.0f}" for x in each))


if __name__ == "__main__":
    main()
