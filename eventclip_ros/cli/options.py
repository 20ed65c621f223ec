"""Options that several commands share."""

import logging
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from eventclip_ros.support.errors import RecordingError, SettingError

if TYPE_CHECKING:
    from eventclip_ros.recordings.recording import ReadOptions, Recording
    from eventclip_ros.spec.robot import RobotSettings

_log = logging.getLogger(__name__)

RecordingPath = Annotated[Path, Argument(metavar="RECORDING", help="A bag, or a camera's file.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Model = Annotated[str, Option(help="default, fast, paper, paper-ncars, or a folder.")]
Backbone = Annotated[str, Option(metavar="NAME/PRETRAINED", help="Any open_clip model.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Out = Annotated[Path, Option(help="The model's folder: a new one, or an earlier model's.")]
ParamsFile = Annotated[Path | None, Option(help="The nodes' parameter file, to do as they would.")]
Namespace = Annotated[str, Option(help="Where the nodes live, if the file does not tell.")]
Start = Annotated[float, Option(min=0, help="Seconds from the recording's start.")]
End = Annotated[float | None, Option(min=0, help="Likewise.")]


def repeatable(flag: str, metavar: str, meaning: str) -> Any:
    return Option(flag, metavar=metavar, help=f"{meaning} Repeatable.")


@dataclass(frozen=True)
class ModelOptions:
    """Named as the recognizer's parameters."""

    labels: Annotated[str, Option(help="What to tell apart, comma-separated.")] = ""
    model: Model = ""
    backbone: Backbone = ""
    style: Annotated[
        str, Option(help="Frames: reconstruction, relief, grey, grey-on-black or red-blue.")
    ] = ""
    prompts: Annotated[
        list[str] | None, repeatable("--prompt", "TEXT", "With {} for the label.")
    ] = None
    synonyms: Annotated[
        list[str] | None, repeatable("--synonym", "LABEL=NAME", "Another name.")
    ] = None
    descriptions: Annotated[
        list[str] | None, repeatable("--description", "LABEL=TEXT", "How it looks.")
    ] = None
    max_windows: Annotated[int, Option(help="Most windows in one answer, if not the model's.")] = 0


@dataclass(frozen=True)
class RuntimeOptions:
    device: Device = ""
    precision: Annotated[str, Option(help="auto, fp32, bf16, fp16 or int8.")] = ""


@dataclass(frozen=True)
class ReplayOptions:
    rate_hz: Annotated[
        float | None,
        Option("--rate", min=0.1, help="Inferences per second of a replay, if not as needed."),
    ] = None
    enter_confidence: Annotated[
        float | None,
        Option("--threshold", min=1e-9, max=1, help="The confidence that gives a label."),
    ] = None
    params_file: ParamsFile = None
    namespace: Namespace = ""


@dataclass(frozen=True)
class RgbOptions:
    with_rgb: Annotated[
        bool | None, Option("--with-rgb/--no-rgb", help="Use RGB, or not, whatever the model does.")
    ] = None
    rgb_topic: Annotated[str, Option(help="A conventional camera's topic, to fuse with.")] = ""


@dataclass(frozen=True)
class FileOptions:
    """What a file may not say itself."""

    sensor: Annotated[
        str, Option(metavar="WxH", help="The size, where a file does not give it.")
    ] = ""
    topic: Annotated[str, Option(help="The event topic, where a bag has several.")] = ""
    time_unit: Annotated[str, Option(help="s, ms, us or ns, where a table does not say.")] = ""

    def reading(self, rgb_topic: str = "") -> "ReadOptions":
        from eventclip_ros.recordings.recording import ReadOptions
        from eventclip_ros.spec.sensor import Sensor

        sensor = Sensor.parse(self.sensor) if self.sensor else None
        return ReadOptions(sensor, self.topic or None, self.time_unit or None, rgb_topic or None)

    def open(self, path: Path, rgb: RgbOptions, beside: Path | None = None) -> "Recording":
        """With the RGB in it or `beside` it. Asking for RGB that is not there is refused."""
        from eventclip_ros.recordings.formats import open_recording
        from eventclip_ros.recordings.pictures import with_rgb

        recording = with_rgb(aloud(open_recording(path, self.reading(rgb.rgb_topic))), beside)
        if rgb.with_rgb and next(recording.pictures(), None) is None:
            raise RecordingError(
                f"{path} has no RGB, and no picture or video with its stem is beside it"
            )
        return recording


def aloud(recording: "Recording") -> "Recording":
    """Say so if its size or its unit of time had to be assumed."""
    if size := recording.assumed_sensor:
        _log.info(
            "%s gives no sensor size: taking %s (--sensor overrides)", recording.path.name, size
        )
    if unit := recording.assumed_unit:
        _log.info(
            "%s gives no unit of time: taking %s (--time-unit overrides)", recording.path.name, unit
        )
    return recording


def robot_settings(*groups: Any) -> "RobotSettings":
    """From the options that are named as parameters, checked before torch loads."""
    from eventclip_ros.spec.robot import RobotSettings

    given = {name: value for group in groups for name, value in asdict(group).items()}
    settings = RobotSettings.read(given.pop("params_file", None), **given)
    settings.recognizer.model_spec()
    if given.get("rate_hz"):  # So many inferences were asked for.
        return settings._replace(recognizer=settings.recognizer.changed(economise=False))
    return settings


def check_outputs(outputs: Iterable[Path | None], *, inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, a file to write that is a folder or that the command reads."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.is_dir() or path.resolve() in taken:
            raise SettingError(
                f"{path} is a folder or is in use by this command: give another file"
            )
        taken.add(path.resolve())
