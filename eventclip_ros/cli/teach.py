"""`eventclip teach`"""

import itertools
import logging
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json
from eventclip_ros.cli.train import in_words
from eventclip_ros.spec.errors import ModelError, SettingError

_log = logging.getLogger(__name__)


def teach(
    label: Annotated[str, Argument(help="The name of what the camera sees.")],
    seconds: Annotated[float, Option(min=0.1, max=30, help="How long to record.")] = 3.0,
    bag: Annotated[Path | None, Option(help="Take a recording instead of the live camera.")] = None,
    start: Annotated[float, Option(min=0, help="Seconds from that recording's start.")] = 0.0,
    end: Annotated[float | None, Option(min=0, help="Seconds from that recording's start.")] = None,
    dataset: Annotated[Path | None, Option(help="Where the examples are kept.")] = None,
    out: Annotated[Path | None, Option(help="The model's folder, if not DATASET-model.")] = None,
    retrain: Annotated[bool, Option(help="Train and switch now, or only store.")] = True,
    method: Annotated[str, Option(help="As in train. If not given, it suits the model.")] = "",
    span_s: Annotated[
        float | None, Option(help="A gesture's time, if not the model's or 1.")
    ] = None,
    model: Annotated[str, Option(help="The model to build on, if not the running one.")] = "",
    namespace: options.Namespace = "eventclip",
    events_topic: Annotated[str, Option(help="The camera's topic, if not the windower's.")] = "",
    with_rgb: options.WithRgb = None,
    rgb_topic: options.RgbTopic = "",
    sensor: options.SensorSize = "",
    topic: options.Topic = "",
    time_unit: options.TimeUnit = "",
    json: options.Json = False,
) -> None:
    """Record an object, retrain, and switch the running recognizer over."""
    given = dict(locals())
    options.read_options(given)
    from eventclip_ros.nodes.client import Client
    from eventclip_ros.nodes.plan import full_namespace
    from eventclip_ros.nodes.recorder import Recorder
    from eventclip_ros.nodes.remote import Remote
    from eventclip_ros.pipeline.windower import compile_kernels, crop
    from eventclip_ros.recordings.lessons import between, label_folder, save_lesson
    from eventclip_ros.recordings.pictures import pictures_within
    from eventclip_ros.recordings.syllabus import plan_syllabus
    from eventclip_ros.spec.folder import check_replaceable
    from eventclip_ros.spec.labels import as_words
    from eventclip_ros.spec.settings import RecognizerSettings, WindowerSettings
    from eventclip_ros.spec.training import ACTION_METHODS, TrainSettings

    if not bag and (start or end is not None):
        raise SettingError("--start and --end are times in a recording: give it as --bag")
    home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    namespace = full_namespace(namespace).strip("/")
    label_folder(Path(), label)

    with Client("eventclip_teach") as client, ExitStack() as stack:
        robot = Remote(client, namespace)
        live = robot.runs("recognizer") and robot.runs("windower")
        windower = WindowerSettings.parse(robot.parameters("windower") if live else {})
        recognizer = RecognizerSettings.parse(robot.parameters("recognizer") if live else {})
        recognizer = recognizer.changed(model=model or recognizer.model)
        spec = recognizer.model_spec()
        fuses = (spec.fuses or bool(rgb_topic)) if with_rgb is None else with_rgb
        clip = spec.framing.clip
        method = method or ("eventbind" if clip else "safe" if fuses else "discriminant")
        acts = method in ACTION_METHODS
        span_s = span_s or (clip.span_s if clip else 1.0) if acts else span_s
        training = TrainSettings.parse({"method": method, "with_rgb": with_rgb, "span_s": span_s})
        by_text = () if acts else robot.vocabulary() if live else spec.labels
        if acts and not clip and not model:
            recognizer = recognizer.changed(model="fast")
            spec = recognizer.model_spec()
        dataset = (
            dataset or home / "eventclip" / namespace / ("gestures" if acts else "taught")
        ).resolve()
        out, folder = (
            out or dataset.with_name(f"{dataset.name}-model"),
            label_folder(dataset, label),
        )
        taught = {as_words(e.name) for e in (*dataset.glob("*/"), folder)}
        if lost := [name for name in spec.trained_labels if as_words(name) not in taught]:
            raise ModelError(
                f"{recognizer.model} was taught {', '.join(lost[:10])}, which {dataset} lacks.\n"
                "Give the folder of its recordings as --dataset, or start from --model default."
            )

        if bag:
            source = options.open_with_rgb(bag, given)
            chunks, pictures = between(source, start, end), source.pictures() if fuses else iter(())
        else:
            if fuses and not (rgb_topic := rgb_topic or recognizer.rgb_topic):
                raise SettingError("rgb-topic: name the RGB camera's topic, or give --no-rgb")
            compile_kernels()
            _log.info("Recording for %g s: keep %s moving before the camera", seconds, label)
            windower = windower.changed(events_topic=events_topic or windower.events_topic)
            topics = (
                robot.resolve(windower.events_topic),
                robot.resolve(rgb_topic, "recognizer") if fuses else "",
            )
            # Beside the examples, since the system's folder for such files may lie in memory.
            place = next(parent for parent in dataset.parents if parent.exists())
            spool = tempfile.TemporaryFile(dir=place if os.access(place, os.W_OK) else None)  # noqa: SIM115
            recorder = Recorder(client, topics[0], stack.enter_context(spool))
            recorder.record(seconds, topics[1])
            chunks, pictures = recorder.chunks(), recorder.pictures()
        first = list(itertools.islice(chunks, 1))
        pictures = (
            pictures_within(pictures, windower.region, first[0].sensor) if first else pictures
        )
        cropped = (crop(chunk, windower.region) for chunk in itertools.chain(first, chunks))
        shots = save_lesson(cropped, folder, windower, pictures, round(1e6 * (span_s or 0)))
        _log.info("Stored %d examples in %s", len(shots), folder)
        summary: dict[str, object] = {"label": label, "examples": len(shots), "switched": False}
        if retrain:
            check_replaceable(out)
            from eventclip_ros.training.folder import train_folder

            syllabus = plan_syllabus(dataset, by_text, training, ())
            summary |= train_folder(syllabus, out, recognizer, training) or {}
            if live:
                robot.set("recognizer", "model", summary["model"])
                summary["switched"] = True
    if json:
        print_json(summary)
    elif retrain:
        print(in_words(summary))
        print(
            "The recognizer has switched to it." if live else f"No recognizer runs in /{namespace}."
        )
        print(f"To start with it, launch with model:={summary['model']}")
