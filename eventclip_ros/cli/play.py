"""`eventclip play`"""

from typing import Annotated

from typer import Option

from eventclip_ros.cli import options

EXAMPLE = "run.raw --loop"


def play(
    recording: options.RecordingPath,
    files: options.FileOptions,
    events_topic: Annotated[str, Option(help="Where events go (/event_camera/events).")] = "",
    rgb_topic: Annotated[
        str, Option(help="Where pictures go: the recognizer's, or /camera/image_raw.")
    ] = "",
    loop: Annotated[bool, Option("--loop", help="Play again and again.")] = False,
    speed: Annotated[float, Option(min=0.001, help="2 is twice as fast as recorded.")] = 1.0,
    wait_s: Annotated[float, Option(min=0, help="How long to wait for a subscriber.")] = 20.0,
    params_file: options.ParamsFile = None,
    namespace: Annotated[str, Option(help="What a relative topic is relative to.")] = "",
    image_topic: Annotated[str, Option(help="The image topic, where a bag has several.")] = "",
) -> None:
    """Publish a recording and its pictures as a driver would, once the recognizer is ready."""
    from eventclip_ros.nodes.client.client import Client
    from eventclip_ros.nodes.client.player import Player
    from eventclip_ros.nodes.client.remote import resolve
    from eventclip_ros.spec.robot import RobotSettings

    settings = RobotSettings.read(
        params_file, namespace, events_topic=events_topic, rgb_topic=rgb_topic
    )
    with Client("eventclip_play") as client:
        player = Player(client, resolve(settings.windower.events_topic, "windower", namespace))
        source = files.open(recording, options.RgbOptions(rgb_topic=image_topic))
        player.play(source, rgb_topic=rgb_topic, loop=loop, speed=speed, wait_s=wait_s)
