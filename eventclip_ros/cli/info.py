"""`eventclip info`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json, print_table

EXAMPLE = "run.raw"


def info(
    path: Annotated[Path, Argument(metavar="RECORDING|MODEL", help="Or a model's folder.")],
    files: options.FileOptions,
    json: options.Json = False,
) -> None:
    """Say what a recording or a model's folder holds."""
    if (path / "model.json").is_file():
        from eventclip_ros.spec.manifest import summarise_model

        facts = summarise_model(path)
        rows = (
            (k.replace("_", " "), ", ".join(v) if isinstance(v, tuple) else v)
            for k, v in facts.items()
        )
        print_json(facts) if json else print_table(row for row in rows if row[1] != "")
        return
    from eventclip_ros.recordings.formats import open_recording
    from eventclip_ros.recordings.summary import summarise

    summary = summarise(recording := options.aloud(open_recording(path, files.reading())))
    if json:
        print_json(asdict(summary) | {"assumed_time_unit": recording.assumed_unit})
        return
    seconds = (summary.t_last_us - summary.t_first_us) / 1e6
    print_table(
        [
            ("format", summary.format),
            ("sensor", f"{summary.width}x{summary.height}"),
            ("events", f"{summary.events:,}, of which {summary.on_events:,} ON"),
            ("time", f"{seconds:.3f} s, from {summary.t_first_us} to {summary.t_last_us} µs"),
            ("rate", f"{summary.events / seconds:,.0f} events/s" if seconds > 0 else "-"),
            *([("images", summary.images)] if summary.images else []),
        ]
    )
