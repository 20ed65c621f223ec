"""`eventclip detect`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json, print_table

EXAMPLE = "run.raw --labels person,mug --rate 4 --video boxes.mp4"


def detect(
    path: options.RecordingPath,
    *,
    choice: options.ModelOptions,
    start: options.Start = 0.0,
    end: options.End = None,
    video: Annotated[
        Path | None, Option(help="Write the overlay as a video, such as out.mp4.")
    ] = None,
    replay: options.ReplayOptions,
    runtime: options.RuntimeOptions,
    fusion: options.RgbOptions,
    files: options.FileOptions,
    json: options.Json = False,
) -> None:
    """Find and track the objects in a recording, as the nodes would."""
    settings = options.robot_settings(choice, replay, runtime, fusion)
    options.check_outputs([video], inputs=[path])
    recording = files.open(path, fusion).between(start, end)

    from eventclip_ros.evaluation.timeline import tracked_frames
    from eventclip_ros.models.detection.store import load_detector
    from eventclip_ros.models.store import load_model

    detector = load_detector(load_model(settings.recognizer, fuses=fusion.with_rgb))
    frames = [
        {"time_s": round(t_s, 4), "objects": [track._asdict() for track in tracks]}
        for t_s, tracks in tracked_frames(recording, detector, settings, video)
    ]
    print_json({"frames": frames}) if json else _print_tracks(frames)


def _print_tracks(frames: list[dict[str, Any]]) -> None:
    seen: dict[tuple[int, str], list[tuple[float, dict[str, Any]]]] = {}
    for frame in frames:
        for own in frame["objects"]:
            seen.setdefault((own["id"], own["label"]), []).append((frame["time_s"], own))
    rows: list[tuple[object, ...]] = [("id", "label", "from s", "to s", "confidence", "last box")]
    for key, moments in seen.items():
        (first_s, _), (last_s, last) = moments[0], moments[-1]
        best = max(own["confidence"] for _, own in moments)
        rows.append(
            (
                *key,
                f"{first_s:.2f}",
                f"{last_s:.2f}",
                f"{best:.0%}",
                [round(x) for x in last["box"]],
            )
        )
    print_table(rows) if seen else print("No object was found.")
