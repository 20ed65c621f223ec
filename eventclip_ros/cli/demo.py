"""`eventclip demo`"""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json, print_table
from eventclip_ros.nodes.launch.plan import LaunchArguments
from eventclip_ros.spec.sensor import Sensor

EXAMPLE = "--overlays pictures"
_log = logging.getLogger(__name__)


def demo(
    model: options.Model = "default",
    device: options.Device = "auto",
    overlays: Annotated[
        Path | None, Option(help="Save each scene's overlay in this folder.")
    ] = None,
    detect: Annotated[bool, Option("--detect", help="Then show boxes, too.")] = False,
    json: options.Json = False,
) -> None:
    """Run the three nodes on a simulated camera, and print what they recognise."""
    from eventclip_ros.nodes.client.demo import LABELS, PICTURES, film, show
    from eventclip_ros.nodes.client.testbed import private_testbed

    arguments = LaunchArguments(labels=",".join(LABELS), model=model, device=device)
    _log.info("Simulating an event camera that looks at %d pictures", len(PICTURES))
    films = {label: film(label) for label in PICTURES}
    _log.info("Starting the nodes with the labels %s", ", ".join(LABELS))
    scenes = []
    with private_testbed(arguments) as testbed:
        if not json:
            print(f"\n{'shown':14}recognized")
        for shown, recognized, overlay in show(testbed, films):
            scenes.append({"shown": shown, "recognized": recognized})
            if not json:
                print(f"{shown:14}{recognized or '(unknown)'}", flush=True)
            if overlays and overlay:
                overlays.mkdir(parents=True, exist_ok=True)
                overlay.save(overlays / f"{shown.replace(' ', '_')}.png")
    objects = _boxes(arguments, overlays, json=json) if detect else None
    if json:
        print_json({"scenes": scenes} | ({"objects": objects} if detect else {}))


def _boxes(
    arguments: LaunchArguments, overlays: Path | None, *, json: bool
) -> list[dict[str, Any]]:
    from eventclip_ros.nodes.client.demo import TOGETHER, film_together, show_together
    from eventclip_ros.nodes.client.testbed import private_testbed

    _log.info("Starting them again with detect:=true, for a %s", " beside a ".join(TOGETHER))
    chunks = film_together(width=250, sensor=Sensor(640, 480))
    with private_testbed(replace(arguments, detect=True)) as testbed:
        tracks, overlay = show_together(testbed, chunks)
    if overlays and overlay:
        overlay.save(overlays / "boxes.png")
    if not json:
        rows = ((t.id, t.label, f"{t.confidence:.0%}", [round(x) for x in t.box]) for t in tracks)
        print()
        print_table([("id", "label", "confidence", "box"), *rows])
    return [track._asdict() for track in tracks]
