"""`eventclip play`"""

import itertools
import logging
import time
from collections.abc import Iterator
from typing import Annotated

from typer import Option

from eventclip_ros.cli import options

# Lets the ticks that hold the recording's last events pass.
_TAIL_US = 250_000

_log = logging.getLogger(__name__)


def play(
    recording: options.RecordingPath,
    events_topic: options.EventsTopic = "/event_camera/events",
    loop: Annotated[bool, Option("--loop", help="Play again and again.")] = False,
    speed: Annotated[float, Option(min=0.001, help="2 is twice as fast as recorded.")] = 1.0,
    wait_s: Annotated[float, Option(min=0, help="How long to wait for a subscriber.")] = 20.0,
    sensor: options.SensorSize = "",
    topic: options.Topic = "",
    time_unit: options.TimeUnit = "",
) -> None:
    """Publish a recording as a driver would, once the recognizer is ready."""
    from eventclip_ros.events.packet import Packet
    from eventclip_ros.events.packetizer import Packetizer
    from eventclip_ros.nodes.client import Client
    from eventclip_ros.spec.settings import WindowerSettings

    WindowerSettings.parse({"events_topic": events_topic})
    source = options.open_aloud(recording, options.read_options(locals()))
    # Also compiles the encoder, which would otherwise hold up the first packets.
    first = next(Packetizer(start_ns=0).play(source.chunks()))

    def packets() -> Iterator[Packet]:
        stream = Packetizer(start_ns=time.time_ns())
        for _ in itertools.count() if loop else range(1):
            yield from stream.play(source.chunks())
        yield from stream.pause(first.sensor, _TAIL_US)

    with Client("eventclip_play") as client:
        _log.info("Waiting for the nodes on %s", events_topic)
        heard = client.wait_for_listeners(events_topic, wait_s)
        _log.info("Playing %s%s", recording, "" if heard else ", though nothing subscribes")
        client.play(events_topic, packets(), speed=speed)
