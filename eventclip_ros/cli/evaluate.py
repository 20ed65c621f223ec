"""`eventclip evaluate`"""

from __future__ import annotations

import importlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json, print_table
from eventclip_ros.spec.errors import SettingError

if TYPE_CHECKING:
    from eventclip_ros.spec.settings import RecognizerSettings

_log = logging.getLogger(__name__)


def evaluate(
    data: Annotated[
        Path, Argument(metavar="FOLDER|BAG", help="<label>/<recording>, or one recording.")
    ],
    annotations: Annotated[Path | None, Option(help="For a bag: a CSV of start,end,label.")] = None,
    report: Annotated[Path | None, Option(help="Write an HTML page.")] = None,
    csv: Annotated[Path | None, Option(help="Write a row for each sample.")] = None,
    labels: Annotated[str, Option(help="The vocabulary, if not the data's own labels.")] = "",
    model: options.Model = "",
    backbone: options.Backbone = "",
    style: options.Style = "",
    prompts: options.Prompts = None,
    synonyms: options.Synonyms = None,
    descriptions: options.Descriptions = None,
    max_windows: options.MaxWindows = 0,
    rate_hz: options.Rate = None,
    params_file: options.ParamsFile = None,
    device: options.Device = "",
    precision: options.Precision = "",
    with_rgb: options.WithRgb = None,
    rgb_topic: options.RgbTopic = "",
    sensor: options.SensorSize = "",
    topic: options.Topic = "",
    time_unit: options.TimeUnit = "",
    json: options.Json = False,
) -> None:
    """Count a model's mistakes on labelled recordings, or on a bag with annotations."""
    settings, reading = options.robot_settings(locals()), options.read_options(locals())
    from eventclip_ros.recordings.annotations import read_annotations
    from eventclip_ros.recordings.dataset import find_dataset, is_bag_folder

    options.check_outputs([report, csv], inputs=[data, annotations])
    if report:
        importlib.import_module("matplotlib")  # Missing, it is better refused before the work.
    if annotations:
        intervals, recording = read_annotations(annotations), options.open_with_rgb(data, locals())
        truths: Sequence[str] = list(dict.fromkeys(interval.label for interval in intervals))
    elif data.is_file() or is_bag_folder(data):
        raise SettingError(
            f"{data} is one recording: say what it shows with --annotations FILE.csv"
        )
    else:
        dataset = find_dataset(data, ("test", "val"))
        truths = dataset.labels
    recognizer = _with_vocabulary(settings.recognizer, truths)

    from eventclip_ros.evaluation.folder import evaluate_folder
    from eventclip_ros.evaluation.metrics import summarise
    from eventclip_ros.evaluation.sheet import figure_rows, write_csv
    from eventclip_ros.evaluation.stream import evaluate_stream
    from eventclip_ros.evaluation.team import join_team
    from eventclip_ros.models.store import load_model

    with join_team() as team:
        if annotations and team.size > 1:
            raise SettingError("a bag is replayed in order by one process: run it without torchrun")
        with team.leader_first():
            loaded = load_model(
                recognizer.changed(device=team.device(recognizer.device)), fuses=with_rgb
            )
        if annotations:
            results = evaluate_stream(recording, intervals, loaded, settings)
        else:
            results = evaluate_folder(dataset, loaded, reading, settings, team)
    if not team.leads:
        return

    summary = summarise(results)
    if csv:
        write_csv(csv, results)
    if report:
        from eventclip_ros.evaluation.report import write_report

        write_report(report, "/".join(data.resolve().parts[-2:]), results, loaded)
    if json:
        print_json(summary)
        return
    print_table(figure_rows(summary))
    weakest = sorted(summary["per_class"].items(), key=lambda item: item[1]["top1"])[:10]
    print()
    rows = ((name, f"{row['top1']:.1%}", row["samples"]) for name, row in weakest)
    print_table([("weakest classes", "top-1", "samples"), *rows])


def _with_vocabulary(settings: RecognizerSettings, truths: Sequence[str]) -> RecognizerSettings:
    """Take the data's labels, unless the user or a trained head has others. Name any difference."""
    from eventclip_ros.spec.labels import as_words

    spec = settings.model_spec()
    if not settings.labels and not spec.head:
        return settings.changed(labels=truths)
    vocabulary, present = set(map(as_words, spec.labels)), set(map(as_words, truths))
    outside = ", ".join(truth for truth in truths if as_words(truth) not in vocabulary)
    if not settings.labels and not vocabulary & present:
        raise SettingError(
            f"the model knows none of the labels {outside:.200}.\n"
            f"Its own are {', '.join(spec.labels):.200}."
        )
    if outside:
        _log.warning("Not in the vocabulary, so counted as unknown: %s", outside)
    if untested := [label for label in spec.trained_labels if as_words(label) not in present]:
        _log.warning("Trained, but not in the data: %s", ", ".join(untested))
    return settings
