"""`eventclip demo`"""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json

EXAMPLE = "--overlays pictures"
_log = logging.getLogger(__name__)


def demo(
    model: options.Model = "default",
    device: options.Device = "auto",
    overlays: Annotated[
        Path | None, Option(help="Save each scene's overlay in this folder.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Run the three nodes on a simulated camera, and print what they recognise."""
    from eventclip_ros.nodes.client.demo import LABELS, PICTURES, film, show
    from eventclip_ros.nodes.client.testbed import private_testbed
    from eventclip_ros.nodes.launch.plan import LaunchArguments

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
    if json:
        print_json({"scenes": scenes})
