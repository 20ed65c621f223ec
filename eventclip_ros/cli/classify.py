"""`eventclip classify`"""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json, print_table
from eventclip_ros.support.errors import REFUSED, RecordingError, SettingError

EXAMPLE = "run.raw --labels cat,mug,person --start 2 --end 5"
_log = logging.getLogger(__name__)


def classify(
    paths: Annotated[
        list[Path],
        Argument(metavar="RECORDING", help="Bags, cameras' files, or folders of them."),
    ],
    *,
    choice: options.ModelOptions,
    start: options.Start = 0.0,
    end: options.End = None,
    rgb: Annotated[Path | None, Option(help="A picture or video of the same scene.")] = None,
    timeline: Annotated[
        bool, Option("--timeline", help="Also say what the nodes would, and when.")
    ] = False,
    video: Annotated[
        Path | None, Option(help="Write the overlay as a video, such as out.mp4.")
    ] = None,
    replay: options.ReplayOptions,
    runtime: options.RuntimeOptions,
    fusion: options.RgbOptions,
    files: options.FileOptions,
    json: options.Json = False,
) -> None:
    """Name what each recording shows."""
    from eventclip_ros.datasets.folders import recordings_under

    settings = options.robot_settings(choice, replay, runtime, fusion)
    found = [each for path in paths for each in recordings_under(path)]
    if (several := found != paths[:1]) and (rgb or video):
        raise SettingError("--rgb and --video are for one recording")
    options.check_outputs([video], inputs=[*found, rgb])
    first = None if several else files.open(found[0], fusion, rgb).between(start, end)

    from eventclip_ros.evaluation.timeline import replay_timeline
    from eventclip_ros.models.runtime.threads import side_by_side
    from eventclip_ros.models.store import load_model
    from eventclip_ros.pipeline.classify import classify_recording

    model = load_model(
        settings.recognizer, fuses=True if rgb and fusion.with_rgb is None else fusion.with_rgb
    )

    def answer(path: Path) -> dict[str, Any]:
        source = first or files.open(path, fusion).between(start, end)
        label, ranking = whole = classify_recording(source, model, settings)
        threshold = settings.labeler.thresholds(model.spec.threshold)[0]
        spans = replay_timeline(source, model, settings, video) if timeline or video else []
        extra = {"timeline": [span._asdict() for span in spans]} if timeline else {}
        return {
            "label": label,
            "scores": dict(ranking),
            "threshold": threshold,
            "reason": whole.reason(threshold),
            **extra,
        }

    if not several:
        (print_json if json else _print_one)(answer(found[0]))
        return

    def row(path: Path) -> dict[str, Any]:
        try:
            return {"recording": str(path), **answer(path)}
        except RecordingError as error:
            _log.warning("%s", error)
            return {"recording": str(path), "error": str(error)}

    runtime_used = model.backbone.runtime
    results = (
        [*map(row, found)] if timeline else side_by_side("Classifying", row, found, runtime_used)
    )
    print_json({"results": results}) if json else _print_several(results)
    if any("error" in result for result in results):
        raise Exit(REFUSED)


def _print_one(result: dict[str, Any]) -> None:
    print(result["label"] or "unknown")
    because = f"{result['reason']}; " if result["reason"] else ""
    print(f"({because}the threshold is {result['threshold']:.0%})", end="\n\n")
    best = list(result["scores"].items())[:10]
    print_table((name, f"{score:6.1%}", "#" * round(30 * score)) for name, score in best)
    _print_timeline(result)


def _print_several(results: list[dict[str, Any]]) -> None:
    rows = [("recording", "label", "best")]
    for result in results:
        best = ", ".join(f"{n} {s:.0%}" for n, s in list(result.get("scores", {}).items())[:3])
        rows.append((result["recording"], result.get("label", "(unreadable)") or "unknown", best))
    print_table(rows)
    for result in results:
        _print_timeline(result)


def _print_timeline(result: dict[str, Any]) -> None:
    if "timeline" in result:
        print(f"\n{result['recording']}" if "recording" in result else "")
        rows = (
            (f"{s['start_s']:.2f}", f"{s['end_s']:.2f}", s["state"], s["label"])
            for s in result["timeline"]
        )
        print_table([("from s", "to s", "state", "label"), *rows])
