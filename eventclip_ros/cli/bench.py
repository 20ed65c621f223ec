"""`eventclip bench`"""

import importlib
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json, print_table
from eventclip_ros.support.errors import SettingError

EXAMPLE = "--only frames,encoder"
_PARTS = ("decoding", "frames", "bags", "encoder", "job", "flood", "live", "boxes", "start")

_log = logging.getLogger(__name__)


def bench(
    runtime: options.RuntimeOptions,
    only: Annotated[str, Option(help=f"Some of {', '.join(_PARTS)}, comma-separated.")] = "",
    recording: Annotated[
        list[Path] | None, options.repeatable("--recording", "PATH", "In evt3, to decode.")
    ] = None,
    folder: Annotated[Path | None, Option(help="A labelled set, for the whole job.")] = None,
    json: options.Json = False,
) -> None:
    """Measure speed and memory, each figure beside its baseline."""
    from eventclip_ros.bench.figure import Figure, describe_machine
    from eventclip_ros.bench.setup import Setup

    parts = [part.strip() for part in only.split(",")] if only else _PARTS
    if unknown := set(parts) - set(_PARTS):
        raise SettingError(f"only: {', '.join(unknown)} is none of {', '.join(_PARTS)}")
    recognizer = options.robot_settings(runtime).recognizer
    setup = Setup(recognizer, tuple(recording or ()), folder)
    figures: list[Figure] = []
    for part in sorted(parts, key=_PARTS.index):  # DDS reads the profile of `flood` only at first.
        try:
            module = importlib.import_module(f"eventclip_ros.bench.{part}")
        except ModuleNotFoundError as error:
            if only:
                raise
            _log.warning("Leaving out %s, which needs %s", part, error.name)
            continue
        _log.info("Measuring: %s", part)
        figures += module.measure(setup)
    if json:
        rows = [{**asdict(figure), "ratio": figure.ratio} for figure in figures]
        print_json({"machine": describe_machine(), "figures": rows})
        return
    print(describe_machine(), end="\n\n")
    print_table(
        [("what", "measured", "baseline", "ratio", "the baseline is"), *(f.row() for f in figures)]
    )
