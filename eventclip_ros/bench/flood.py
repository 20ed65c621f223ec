"""The windower under a flood of large packets, over real DDS. The camera alone has the profile."""

import itertools
import time
from collections.abc import Iterator

import numpy as np

from eventclip_ros.bench.figure import Figure
from eventclip_ros.bench.scene import patchwork
from eventclip_ros.bench.setup import Setup
from eventclip_ros.events.events import Events
from eventclip_ros.events.packets.evt3 import TIME_HIGH, encode_evt3
from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.nodes.client.testbed import private_testbed
from eventclip_ros.nodes.launch.plan import LaunchArguments
from eventclip_ros.spec.sensor import Sensor

_SENSOR = Sensor(1280, 720)
_PACKET_US = 4096  # One step of evt3's high time, which is 244 packets a second.
_SECONDS = 60


def _packets(rate_mev_s: int) -> Iterator[Packet]:
    """A scene played so fast that it has this rate. Only the time changes from loop to loop."""
    events = Events.join([chunk.events for chunk in patchwork(_SENSOR, 2 / 3)])
    count, payloads = rate_mev_s * _PACKET_US, []
    for start in range(0, len(events) - count, count):
        part = events[start : start + count]
        timed = Events(part.x, part.y, part.on, np.arange(count) * _PACKET_US // count)
        words = np.frombuffer(encode_evt3(timed, 0, _PACKET_US - 1), np.uint16).copy()
        payloads.append(words)
    start_ns = time.time_ns()
    for seq, words in zip(range(_SECONDS * 10**6 // _PACKET_US), itertools.cycle(payloads)):
        words[0] = TIME_HIGH << 12 | seq & 0xFFF
        yield Packet("evt3", words.data, _SENSOR, seq, start_ns + 1000 * seq * _PACKET_US)


def measure(setup: Setup) -> Iterator[Figure]:
    for rate_mev_s, recognizes in ((50, False), (20, True)):
        arguments = LaunchArguments(device=setup.recognizer.device)
        with private_testbed(arguments, large_packets=True) as testbed:
            if not recognizes:
                testbed.deactivate_recognizer()
            ages_ms, packets = testbed.collect_ages_ms(), _packets(rate_mev_s)
            keys = ("events", "packets", "dropped_packets")
            counts = {key: testbed.collect("windower", key) for key in keys}
            first, start_s = next(packets), time.monotonic()
            testbed.client.play(testbed.topic, itertools.chain([first], packets))
            took_s = time.monotonic() - start_s
            testbed.client.wait(lambda: False, 2.0)
        events, received, dropped = (int(counts[key][-1]) for key in keys)
        what = f"windower, {_SENSOR}, " + ("beside the recognizer" if recognizes else "alone")
        yield Figure(what, events / took_s / 1e6, "Mev/s")
        sent = _SECONDS * 10**6 // _PACKET_US
        missed = sent - received + dropped
        yield Figure(f"lost or dropped, of {sent:,}", missed, "packets")
        if recognizes:
            yield Figure("results meanwhile", len(ages_ms) / took_s, "/s")
