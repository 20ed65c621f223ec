"""`eventclip simulate`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json

EXAMPLE = "pictures/ --out my_bag"


def simulate(
    source: Annotated[Path, Argument(help="A picture, a video, or a folder of them.")],
    out: Annotated[Path, Option(help="The bag's folder, which must be new.")],
    sensor: Annotated[str, Option(metavar="WxH", help="The camera's size.")] = "346x260",
    seconds: Annotated[
        float, Option(min=0.01, max=86400, help="How long each picture is shown.")
    ] = 2.0,
    pause_s: Annotated[float, Option(min=0, max=86400, help="Stillness between two scenes.")] = 1.0,
    threshold: Annotated[
        float, Option(min=0.05, max=2, help="Change of log intensity per event.")
    ] = 0.3,
    noise_hz: Annotated[
        float, Option(min=0, max=100, help="Noise events per pixel and second.")
    ] = 0.1,
    seed: Annotated[int, Option(min=0)] = 0,
    json: options.Json = False,
) -> None:
    """Write a bag of simulated events, with paired RGB and annotations."""
    from eventclip_ros.datasets.simulation import ANNOTATIONS, find_scenes, simulate_bag
    from eventclip_ros.events.simulator import SimulatedCamera
    from eventclip_ros.spec.sensor import Sensor
    from eventclip_ros.support.progress import tracked

    camera = SimulatedCamera(
        Sensor.parse(sensor), threshold=threshold, noise_hz=noise_hz, seed=seed
    )
    scenes = tracked("Simulating", find_scenes(source))
    intervals = simulate_bag(scenes, out, camera, seconds=seconds, pause_s=pause_s)
    if json:
        print_json(
            {"bag": str(out), "annotations": str(out / ANNOTATIONS), "scenes": len(intervals)}
        )
    else:
        print(f"Wrote {len(intervals)} scenes to {out}, with their times in {out / ANNOTATIONS}")
