"""`eventclip classify`"""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json, print_table

if TYPE_CHECKING:
    from eventclip_ros.models.model import Model
    from eventclip_ros.pipeline.replay import Span
    from eventclip_ros.recordings.recording import Recording
    from eventclip_ros.spec.robot import RobotSettings


def classify(
    recording: options.RecordingPath,
    labels: options.Labels = "",
    rgb: Annotated[Path | None, Option(help="A picture or video of the same scene.")] = None,
    timeline: Annotated[
        bool, Option("--timeline", help="Also say what the nodes would, and when.")
    ] = False,
    video: Annotated[
        Path | None, Option(help="Write the overlay as a clip, such as out.mp4.")
    ] = None,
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
    """Name what a recording shows."""
    settings = options.robot_settings(locals())
    with_rgb = True if rgb and with_rgb is None else with_rgb
    source = options.open_with_rgb(recording, locals())
    options.check_outputs([video], inputs=[recording, rgb])

    from eventclip_ros.models.store import load_model
    from eventclip_ros.pipeline.classify import classify_recording

    loaded = load_model(settings.recognizer, fuses=with_rgb)
    label, ranking = classify_recording(source, loaded, settings)
    spans = _replay(source, loaded, settings, video) if timeline or video else []
    if json:
        extra = {"timeline": [span._asdict() for span in spans]} if timeline else {}
        print_json({"label": label, "scores": dict(ranking), **extra})
        return
    print(label or "unknown", end="\n\n")
    print_table((name, f"{score:6.1%}", "#" * round(30 * score)) for name, score in ranking[:10])
    if timeline:
        print()
        rows = ((f"{a:.2f}", f"{b:.2f}", state, name) for a, b, state, name in spans)
        print_table([("from s", "to s", "state", "label"), *rows])


def _replay(
    recording: Recording, model: Model, settings: RobotSettings, video: Path | None
) -> list[Span]:
    from eventclip_ros.evaluation.progress import progress
    from eventclip_ros.frames.overlay import as_image, draw_overlay
    from eventclip_ros.pipeline.replay import Replay

    if video:
        from eventclip_ros.recordings.video import video_writer

    replay = Replay(recording, model, settings)
    duration_s = sum(chunk.end_us - chunk.start_us for chunk in recording.chunks()) / 1e6
    with (
        video_writer(video, settings.windower.rate_hz) if video else nullcontext() as add,
        progress("Replaying", duration_s) as report,
    ):
        for t_s, window, _, (state, label, ranking, _) in replay:
            if add:
                frame = as_image(model.frames([window.planes])[0]) if window else None
                add(t_s, draw_overlay(frame, state.value, label, ranking))
            report(t_s)
    return replay.spans
