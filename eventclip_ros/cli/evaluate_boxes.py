"""`eventclip evaluate --boxes` and `--tracks`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json, print_table
from eventclip_ros.support.atomic import draft_of
from eventclip_ros.support.errors import RecordingError

if TYPE_CHECKING:
    from eventclip_ros.evaluation.box_results import BoxResults
    from eventclip_ros.models.detection.detector import Detector
    from eventclip_ros.spec.robot import RobotSettings


def on_boxes(
    folder: Path,
    boxes: Path,
    predictions: Path | None,
    settings: "RobotSettings",
    files: options.FileOptions,
    fusion: options.RgbOptions,
) -> tuple["BoxResults", "Detector"]:
    from eventclip_ros.datasets.boxes import read_coco

    coco = read_coco(boxes)
    for n, image in enumerate(coco.images):
        if not (folder / image.file_name).exists():
            raise RecordingError(
                f"{boxes}: images.{n}.file_name: {folder} has no {image.file_name}"
            )
    from eventclip_ros.evaluation.boxes import evaluate_boxes

    detector = _detector(settings, [category.name for category in coco.categories], fusion)
    results, found = evaluate_boxes(
        folder, coco, detector, files.reading(fusion.rgb_topic), settings
    )
    if predictions:
        with draft_of(predictions) as draft:
            draft.write_text(json.dumps(found))
    return results, detector


def on_tracks(
    path: Path,
    tracks: Path,
    settings: "RobotSettings",
    files: options.FileOptions,
    fusion: options.RgbOptions,
) -> tuple["BoxResults", "Detector"]:
    from eventclip_ros.datasets.boxes import read_tracks

    truths, recording = read_tracks(tracks), files.open(path, fusion)
    from eventclip_ros.evaluation.tracks import evaluate_tracks

    detector = _detector(settings, [own.label for each in truths.values() for own in each], fusion)
    return evaluate_tracks(recording, truths, detector, settings), detector


def show(
    results: "BoxResults", detector: "Detector", title: str, report: Path | None, *, json: bool
) -> None:
    from eventclip_ros.evaluation.report.sheet import box_rows

    if report:
        from eventclip_ros.evaluation.report.page import write_box_report

        write_box_report(report, title, results, detector.model)
    print_json(results.summary()) if json else print_table(box_rows(results.summary()))


def _detector(
    settings: "RobotSettings", truths: list[str], fusion: options.RgbOptions
) -> "Detector":
    from eventclip_ros.evaluation.vocabulary import with_vocabulary
    from eventclip_ros.models.detection.store import load_detector
    from eventclip_ros.models.store import load_model

    recognizer = with_vocabulary(settings.recognizer, list(dict.fromkeys(truths)))
    return load_detector(load_model(recognizer, fuses=bool(fusion.with_rgb or fusion.rgb_topic)))
