"""Options that several commands share."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from eventclip_ros.spec.errors import RecordingError, SettingError

if TYPE_CHECKING:
    from eventclip_ros.recordings.recording import ReadOptions, Recording
    from eventclip_ros.spec.robot import RobotSettings

_log = logging.getLogger(__name__)

RecordingPath = Annotated[Path, Argument(metavar="RECORDING", help="A bag, or a camera's file.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
SensorSize = Annotated[str, Option(metavar="WxH", help="The size, where a file does not give it.")]
Topic = Annotated[str, Option(help="The event topic, where a bag has several.")]
Labels = Annotated[str, Option(help="What to tell apart, comma-separated.")]
Model = Annotated[str, Option(help="default, fast, paper, paper-ncars, or a folder.")]
Backbone = Annotated[str, Option(metavar="NAME/PRETRAINED", help="Any open_clip model.")]
Style = Annotated[
    str, Option(help="Frames: reconstruction, relief, grey, grey-on-black or red-blue.")
]
Prompts = Annotated[
    list[str] | None, Option("--prompt", help="A template with {} for the label. Repeatable.")
]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Precision = Annotated[str, Option(help="auto, fp32, bf16, fp16 or int8.")]
TimeUnit = Annotated[str, Option(help="s, ms, us or ns, where a table does not say.")]
MaxWindows = Annotated[int, Option(help="Most windows in one answer, if not the model's number.")]
Rate = Annotated[
    float | None, Option("--rate", min=0.1, help="Inferences per second of a replay (10).")
]
ParamsFile = Annotated[Path | None, Option(help="The nodes' parameter file, to do as they would.")]
Synonyms = Annotated[
    list[str] | None, Option("--synonym", metavar="LABEL=NAME", help="Another name. Repeatable.")
]
Descriptions = Annotated[
    list[str] | None,
    Option("--description", metavar="LABEL=TEXT", help="How it looks. Repeatable."),
]
Method = Annotated[
    str,
    Option(
        help="auto; blend, discriminant, text, visual, joint or mlp; finetune, self-train, cnn or "
        "ensemble; safe; eventbind or poker."
    ),
]
Out = Annotated[Path, Option(help="The model's folder: a new one, or an earlier model's.")]
Namespace = Annotated[str, Option(help="Where the nodes and their topics live.")]
RgbTopic = Annotated[str, Option(help="A conventional camera's topic, to fuse with.")]
WithRgb = Annotated[
    bool | None, Option("--with-rgb/--no-rgb", help="Use RGB, or not, whatever the model does.")
]
EventsTopic = Annotated[str, Option(help="The camera's topic.")]


def read_options(given: Mapping[str, Any]) -> ReadOptions:
    """From a command's options."""
    from eventclip_ros.recordings.recording import ReadOptions
    from eventclip_ros.spec.sensor import Sensor

    sensor = Sensor.parse(given["sensor"]) if given["sensor"] else None
    return ReadOptions(
        sensor, given["topic"] or None, given["time_unit"] or None, given.get("rgb_topic") or None
    )


def robot_settings(given: Mapping[str, Any]) -> RobotSettings:
    """From a command's options that are named as parameters, checked before torch loads."""
    from eventclip_ros.spec.robot import RobotSettings

    settings = RobotSettings.read(
        given.get("params_file"), **{k: v for k, v in given.items() if k != "params_file"}
    )
    settings.recognizer.model_spec()
    return settings


def open_aloud(path: Path, reading: ReadOptions) -> Recording:
    """Open a recording, and say so if its size had to be assumed."""
    from eventclip_ros.recordings.formats import open_recording

    recording = open_recording(path, reading)
    if size := recording.assumed_sensor:
        _log.info("%s gives no sensor size: taking %s (--sensor overrides)", path.name, size)
    return recording


def open_with_rgb(path: Path, given: Mapping[str, Any]) -> Recording:
    """With its partner or the option `rgb`. Asking for RGB that is not there is refused."""
    from eventclip_ros.recordings.pictures import with_rgb

    recording = with_rgb(open_aloud(path, read_options(given)), given.get("rgb"))
    if given["with_rgb"] and next(recording.pictures(), None) is None:
        raise RecordingError(
            f"{path} has no RGB, and no picture or video with its stem is beside it"
        )
    return recording


def check_outputs(outputs: Iterable[Path | None], *, inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, a file to write that is a folder or that the command reads."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.is_dir() or path.resolve() in taken:
            raise SettingError(
                f"{path} is a folder or is in use by this command: give another file"
            )
        taken.add(path.resolve())
