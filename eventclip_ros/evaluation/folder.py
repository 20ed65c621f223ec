"""Evaluation on a folder of labelled recordings."""

import logging
from collections import Counter
from typing import Any

from eventclip_ros.datasets.samples import Dataset, Sample
from eventclip_ros.evaluation.results import Outcome, Results, spelled_as
from eventclip_ros.evaluation.vocabulary import count_trained_on
from eventclip_ros.models.model import Model
from eventclip_ros.models.runtime.threads import side_by_side
from eventclip_ros.pipeline.classify import classify_recording
from eventclip_ros.pipeline.sample import cut_sample
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.support.distributed import World
from eventclip_ros.support.errors import RecordingError

_log = logging.getLogger(__name__)


def evaluate_folder(
    dataset: Dataset,
    model: Model,
    options: ReadOptions | None = None,
    settings: RobotSettings | None = None,
    world: World = World(),  # noqa: B008 (immutable)
) -> Results:
    """Classify each recording as `classify` would. Every member of the world gets all results."""

    def judge(sample: Sample) -> dict[str, Any]:
        try:
            recording = sample.open(options)
            label, ranking = classify_recording(recording, model, settings)
        except RecordingError as error:
            return {"error": " ".join(str(error).split())}
        return {
            "label": label,
            "ranking": ranking[:5],
            "assumed": str(recording.assumed_sensor or ""),
            "no_rgb": model.spec.fuses and next(recording.pictures(), None) is None,
        }

    mine, runtime = world.share(dataset.samples), model.backbone.runtime
    answers = world.gather(side_by_side("Evaluating", judge, mine, runtime, shown=world.is_main))

    results = Results(
        model.spec.labels,
        threshold=(settings or RobotSettings()).labeler.thresholds(model.spec.threshold)[0],
    )
    truths = spelled_as(model.spec.labels, dataset.labels)
    for sample, answer in zip(dataset.samples, answers, strict=True):
        if "error" in answer:
            results.unreadable.append(answer["error"])
        else:
            ranking = tuple((name, confidence) for name, confidence in answer["ranking"])
            results.outcomes.append(
                Outcome(dataset.name_of(sample), truths[sample.label], ranking, answer["label"])
            )
    if not results.outcomes:
        raise RecordingError(
            f"none of the {len(answers)} recordings can be read.\n{results.unreadable[0]}"
        )
    if world.is_main:
        results.trained_on = count_trained_on([s.path for s in dataset.samples], model.spec)
        for problem in results.unreadable:
            _log.warning("Not counted: %s", problem)
        if blind := sum(answer.get("no_rgb", 0) for answer in answers):
            _log.warning(
                "%d of %d recordings have no RGB, so events alone count", blind, len(answers)
            )
        if assumed := Counter(answer["assumed"] for answer in answers if answer.get("assumed")):
            sizes = ", ".join(f"{size} for {count}" for size, count in assumed.most_common())
            _log.info("Where files give no sensor size, took %s (--sensor overrides)", sizes)
        by_name = {dataset.name_of(sample): sample for sample in dataset.samples}
        for outcome in results.worst():
            recording = by_name[outcome.name].open(options)
            cut = cut_sample(recording, model.spec.framing, settings.windower if settings else None)
            results.views[outcome.name] = cut.views(model.spec.framing)[:4]
    return results
