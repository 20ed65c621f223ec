"""`eventclip teach`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json
from eventclip_ros.cli.train import in_words
from eventclip_ros.support.errors import SettingError

EXAMPLE = '"my mug" --seconds 5'


def teach(
    label: Annotated[
        str, Argument(help="The name of what the camera sees. None only retrains.")
    ] = "",
    *,
    negative: Annotated[
        bool, Option("--not", help="What is in view is none of the taught objects.")
    ] = False,
    seconds: Annotated[float, Option(min=0.1, max=30, help="How long to record.")] = 3.0,
    bag: Annotated[Path | None, Option(help="Take a recording instead of the live camera.")] = None,
    start: options.Start = 0.0,
    end: options.End = None,
    dataset: Annotated[Path | None, Option(help="Where the examples are kept.")] = None,
    out: Annotated[Path | None, Option(help="The model's folder, if not DATASET-model.")] = None,
    retrain: Annotated[bool, Option(help="Train and switch now, or only store.")] = True,
    method: Annotated[str, Option(help="As in train. If not given, it suits the model.")] = "",
    span_s: Annotated[
        float | None, Option(help="A gesture's time, if not the model's or 1.")
    ] = None,
    model: Annotated[str, Option(help="The model to build on, if not the running one.")] = "",
    namespace: Annotated[str, Option(help="Where the nodes and their topics live.")] = "eventclip",
    events_topic: Annotated[str, Option(help="The camera's topic, if not the windower's.")] = "",
    detect: Annotated[
        bool | None, Option(help="Learn the object in its box, or not, whatever the robot does.")
    ] = None,
    fusion: options.RgbOptions,
    files: options.FileOptions,
    json: options.Json = False,
) -> None:
    """Record an object, retrain, and switch the running recognizer over."""
    from eventclip_ros.nodes.client.client import Client
    from eventclip_ros.nodes.client.teaching import Teaching

    if not bag and (start or end is not None):
        raise SettingError("--start and --end are times in a recording: give it as --bag")
    if bag and not (label or negative):
        raise SettingError("give the label of what the recording shows, or --not")
    source = bag and files.open(bag, fusion).between(start, end)
    with Client("eventclip_teach") as client:
        name = None if negative else label
        teaching = Teaching(
            client, namespace, name, dataset, model, method, span_s, **vars(fusion), detect=detect
        )
        stored = (
            teaching.store(source)
            if source
            else teaching.record(seconds, events_topic)
            if name != ""
            else 0
        )
        if name and not bag and not json and sys.stdin.isatty() and teaching.takes_negatives:
            answer = input(
                "Take it away, and press Enter to record the scene without it (n skips): "
            )
            if not answer.strip():
                teaching.record_scene(seconds, events_topic)
        summary = {"label": name, "examples": stored, "switched": False}
        summary |= teaching.retrain(out) if retrain else {}
    if json:
        print_json(summary)
    elif retrain:
        print(in_words(summary) if summary["samples"] else "No label has an example left.")
        print(
            "The recognizer has switched to it."
            if summary["switched"]
            else f"No recognizer runs in {namespace}."
        )
        print(f"To start with it, launch with model:={summary['model']}")
