"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from eventclip_ros.recordings.recording import ReadOptions
    from eventclip_ros.spec.settings import RecognizerSettings

RecordingPath = Annotated[Path, Argument(metavar="RECORDING", help="A bag, or a camera's file.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
SensorSize = Annotated[str, Option(metavar="WxH", help="The size, where a file does not give it.")]
Topic = Annotated[str, Option(help="The event topic, where a bag has several.")]
Labels = Annotated[str, Option(help="What to tell apart, comma-separated.")]
Model = Annotated[str, Option(help="A preset: default, fast, paper or paper-ncars.")]
Backbone = Annotated[str, Option(metavar="NAME/PRETRAINED", help="Any open_clip model.")]
Style = Annotated[
    str, Option(help="Replaces the preset's frames: relief, grey, grey-on-black or red-blue.")
]
Prompts = Annotated[
    list[str] | None, Option("--prompt", help="A template with {} for the label. Repeatable.")
]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Precision = Annotated[str, Option(help="auto, fp32, bf16 or fp16.")]
EventsTopic = Annotated[str, Option(help="The camera's topic.")]


def read_options(sensor: str, topic: str) -> ReadOptions:
    from eventclip_ros.recordings.recording import ReadOptions
    from eventclip_ros.spec.sensor import Sensor

    return ReadOptions(Sensor.parse(sensor) if sensor else None, topic or None)


def model_settings(**options: object) -> RecognizerSettings:
    """The recognizer's settings from those options that were given, checked before torch loads."""
    from eventclip_ros.spec.settings import RecognizerSettings

    settings = RecognizerSettings.parse({name: value for name, value in options.items() if value})
    settings.model_spec()
    return settings
