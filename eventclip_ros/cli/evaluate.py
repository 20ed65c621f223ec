"""`eventclip evaluate`"""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eventclip_ros.cli import options
from eventclip_ros.cli.evaluate_boxes import on_boxes, on_tracks, show
from eventclip_ros.cli.output import print_json, print_table
from eventclip_ros.support.errors import SettingError

EXAMPLE = "my_bag --annotations shown.csv --report report.html"


def evaluate(
    data: Annotated[
        Path, Argument(metavar="FOLDER|BAG", help="LABEL/RECORDING, or one recording.")
    ],
    *,
    annotations: Annotated[Path | None, Option(help="For a bag: a CSV of start,end,label.")] = None,
    boxes: Annotated[
        Path | None, Option(help="For a folder: true boxes, in COCO's format.")
    ] = None,
    predictions: Annotated[
        Path | None, Option(help="Write the found boxes, as COCO's results.")
    ] = None,
    tracks: Annotated[
        Path | None, Option(help="For a bag: a CSV of time,id,label,x,y,width,height.")
    ] = None,
    report: Annotated[Path | None, Option(help="Write an HTML page.")] = None,
    csv: Annotated[Path | None, Option(help="Write a row for each sample.")] = None,
    choice: options.ModelOptions,
    replay: options.ReplayOptions,
    runtime: options.RuntimeOptions,
    fusion: options.RgbOptions,
    files: options.FileOptions,
    json: options.Json = False,
) -> None:
    """Count a model's mistakes on labelled recordings, or on a bag with annotations."""
    settings, reading = (
        options.robot_settings(choice, replay, runtime, fusion),
        files.reading(fusion.rgb_topic),
    )
    from eventclip_ros.datasets.annotations import read_annotations
    from eventclip_ros.datasets.folders import find_dataset, is_bag_folder
    from eventclip_ros.evaluation.vocabulary import with_vocabulary

    options.check_outputs([report, csv, predictions], inputs=[data, annotations, boxes, tracks])
    if sum(map(bool, (annotations or csv, boxes, tracks))) > 1 or (predictions and not boxes):
        raise SettingError(
            "give one of --annotations, --boxes and --tracks; "
            "--predictions needs --boxes, and --csv is for labels"
        )
    title = "/".join(data.resolve().parts[-2:])
    if report:
        importlib.import_module("matplotlib")  # Missing, it is better refused before the work.
    if boxes:
        show(*on_boxes(data, boxes, predictions, settings, files, fusion), title, report, json=json)
        return
    if tracks:
        show(*on_tracks(data, tracks, settings, files, fusion), title, report, json=json)
        return
    if annotations:
        intervals, recording = read_annotations(annotations, data), files.open(data, fusion)
        truths: Sequence[str] = list(dict.fromkeys(interval.label for interval in intervals))
    elif data.is_file() or is_bag_folder(data):
        raise SettingError(
            f"{data} is one recording: say what it shows with --annotations FILE.csv"
        )
    else:
        dataset = find_dataset(data, ("test", "val"))
        truths = dataset.labels
    recognizer = with_vocabulary(settings.recognizer, truths)

    from eventclip_ros.evaluation.folder import evaluate_folder
    from eventclip_ros.evaluation.metrics import summarise
    from eventclip_ros.evaluation.report.sheet import figure_rows, write_csv
    from eventclip_ros.evaluation.stream import evaluate_stream
    from eventclip_ros.models.store import load_model
    from eventclip_ros.support.distributed import join_world

    with join_world() as world:
        if annotations and world.size > 1:
            raise SettingError("a bag is replayed in order by one process: run it without torchrun")
        with world.main_first():
            loaded = load_model(
                recognizer.changed(device=world.device(recognizer.device)), fuses=fusion.with_rgb
            )
        if annotations:
            results = evaluate_stream(recording, intervals, loaded, settings)
        else:
            results = evaluate_folder(dataset, loaded, reading, settings, world)
    if not world.is_main:
        return

    summary = summarise(results)
    if csv:
        write_csv(csv, results)
    if report:
        from eventclip_ros.evaluation.report.page import write_report

        write_report(report, title, results, loaded)
    if json:
        print_json(summary)
        return
    print_table(figure_rows(summary))
    weakest = sorted(summary["per_class"].items(), key=lambda item: item[1]["top1"])[:10]
    print()
    rows = ((name, f"{row['top1']:.1%}", row["samples"]) for name, row in weakest)
    print_table([("weakest classes", "top-1", "samples"), *rows])
