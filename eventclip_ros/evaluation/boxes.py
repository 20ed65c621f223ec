"""Average precision, on a folder of recordings with boxes in COCO's format."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from eventclip_ros.datasets.boxes import Coco
from eventclip_ros.evaluation.box_results import BoxResults, Compared, compare
from eventclip_ros.models.detection.detector import Detector
from eventclip_ros.pipeline.detect import detect_at_end, ending_of, given_out
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.pictures import with_rgb
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.labels import as_words
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.tracks import THRESHOLD, Track
from eventclip_ros.support.progress import tracked

Prediction = dict[str, Any]


def evaluate_boxes(
    folder: Path, coco: Coco, detector: Detector, reading: ReadOptions, settings: RobotSettings
) -> tuple[BoxResults, list[Prediction]]:
    """Also the predictions, as COCO's results. Labels that the file lacks are left out."""
    names = {category.id: category.name for category in coco.categories}
    numbers = {as_words(name): number for number, name in names.items()}
    truths: dict[int, tuple[list[Track], list[Track]]] = {own.id: ([], []) for own in coco.images}
    for own in coco.annotations:
        truths[own.image_id][bool(own.iscrowd)].append(
            Track(0, names[own.category_id], 1, own.bbox)
        )
    results, predictions = BoxResults(settings.labeler.thresholds(THRESHOLD)[0]), []
    for image in tracked("Detecting", coco.images):
        recording = with_rgb(open_recording(folder / image.file_name, reading))
        ending = ending_of(recording, detector, settings.windower)
        found = detect_at_end(ending, detector)
        predictions += [
            {"image_id": image.id, "category_id": numbers[words], "bbox": list(box), "score": score}
            for _, label, score, box in found
            if (words := as_words(label)) in numbers
        ]
        given = given_out(found, results.threshold)
        frame = ending.scenes[-1].whole() if ending.scenes else None
        results.add(
            Compared(
                image.file_name, frame, ending.windower.view, *compare(given, *truths[image.id])
            )
        )
    vocabulary = [
        n for label in detector.model.spec.labels if (n := numbers.get(as_words(label))) is not None
    ]
    results.figures = _average_precisions(coco, predictions, vocabulary)
    return results, predictions


def _average_precisions(
    coco: Coco, predictions: Sequence[Prediction], categories: list[int]
) -> dict[str, float | None]:
    def indexed(annotations: Sequence[Prediction]) -> COCO:
        entries = [
            {
                "iscrowd": 0,
                **own,
                "id": n,
                "bbox": list(own["bbox"]),
                "area": own["bbox"][2] * own["bbox"][3],
            }
            for n, own in enumerate(annotations, 1)
        ]
        (index := COCO()).dataset = coco.model_dump() | {"annotations": entries}
        index.createIndex()
        return index

    with redirect_stdout(io.StringIO()):
        scorer = COCOeval(indexed(coco.model_dump()["annotations"]), indexed(predictions), "bbox")
        scorer.params.catIds = categories
        scorer.evaluate()
        scorer.accumulate()
        scorer.summarize()
    return {
        key: float(x) if x >= 0 else None
        for key, x in zip(("ap", "ap50"), scorer.stats, strict=False)
    }
