"""`eventclip bench`"""

import importlib
import logging
from dataclasses import asdict
from typing import Annotated

from typer import Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json, print_table
from eventclip_ros.spec.errors import SettingError

_PARTS = ("frames", "bags", "encoder", "live")

_log = logging.getLogger(__name__)


def bench(
    only: Annotated[str, Option(help=f"Some of {', '.join(_PARTS)}, comma-separated.")] = "",
    device: options.Device = "auto",
    json: options.Json = False,
) -> None:
    """Measure speed and memory, each figure beside its baseline."""
    from eventclip_ros.benchmark.figure import Figure, describe_machine

    parts = [part.strip() for part in only.split(",")] if only else _PARTS
    if unknown := set(parts) - set(_PARTS):
        raise SettingError(f"only: {', '.join(unknown)} is none of {', '.join(_PARTS)}")
    settings = options.robot_settings({"device": device}).recognizer
    figures: list[Figure] = []
    for part in parts:
        try:
            module = importlib.import_module(f"eventclip_ros.benchmark.{part}")
        except ModuleNotFoundError as error:
            if only:
                raise
            _log.warning("Leaving out %s, which needs %s", part, error.name)
            continue
        _log.info("Measuring: %s", part)
        figures += module.measure(settings)
    if json:
        rows = [{**asdict(figure), "ratio": figure.ratio} for figure in figures]
        print_json({"machine": describe_machine(), "figures": rows})
        return
    print(describe_machine(), end="\n\n")
    print_table(
        [("what", "measured", "baseline", "ratio", "the baseline is"), *(f.row() for f in figures)]
    )
