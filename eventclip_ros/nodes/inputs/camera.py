"""The subscription to an event camera."""

import importlib
import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from event_camera_msgs.msg import EventPacket
from rclpy.node import Node

from eventclip_ros.events.events import Chunk
from eventclip_ros.events.packets.backlog import Backlog
from eventclip_ros.events.packets.decoder import PacketDecoder
from eventclip_ros.events.packets.packet import EVENT_PACKET, EVENT_TYPES, Packet, parse_packet
from eventclip_ros.nodes.common.base import take
from eventclip_ros.nodes.common.messages import PACKETS
from eventclip_ros.support.errors import EventClipError

# The longest that one callback drains the queue before the node's timers get their turn.
_TURN_S = 0.02
# Waking for a small packet costs more than decoding it, so packets wait where they can.
_REST_S, _LEAST_REST_S, _LIGHT_LOAD = 0.05, 0.004, 0.2
PATIENCE_S = 2.0


class Camera:
    """Receives packets as bytes, of whichever type is published, and hands over their events.

    `on_chunk` gets None for a packet that gives no time, such as an empty one. `spare_s` tells how
    long packets may wait without delaying anything.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        on_chunk: Callable[[Chunk | None], None],
        *,
        max_backlog_s: float,
        spare_s: Callable[[], float] = lambda: 0.0,
    ) -> None:
        self._node = node
        self._on_chunk, self._spare_s, self._done_s = on_chunk, spare_s, 0.0
        self._backlog, self._max_backlog_s = Backlog(), max_backlog_s
        self._type = EVENT_PACKET
        self._subscription = node.create_subscription(
            EventPacket, topic, self._receive, PACKETS, raw=True
        )
        self._refusal = ""
        self._heard_s = time.monotonic()
        self.topic: str = self._subscription.topic_name
        self.decoder = PacketDecoder()

    def drivers(self) -> list[str]:
        """The full names of the nodes that publish the topic."""
        return [node_name(info) for info in self._node.get_publishers_info_by_topic(self.topic)]

    def explain_silence(self) -> str | None:
        """If nothing has come for a while, follow the publisher's type, or else say what exists."""
        if time.monotonic() - self._heard_s < PATIENCE_S:
            return None
        published = {
            info.topic_type for info in self._node.get_publishers_info_by_topic(self.topic)
        }
        if self._type not in published and (usable := sorted(published.intersection(EVENT_TYPES))):
            return self._subscribe_as(usable[0])
        if published:
            types = ", ".join(published)
            return (
                f"{self.topic} is published as {types}, but no usable packet comes{self._refusal}"
            )
        topics = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if set(types).intersection(EVENT_TYPES) and self._node.count_publishers(topic)
        ]
        remedy = (
            f"set events_topic to one of {', '.join(topics)}"
            if topics
            else "start the camera's driver"
        )
        return f"nothing publishes {self.topic}: {remedy}"

    def await_packets(self, wait: Callable[[], bool]) -> str | None:
        """Call `wait` until it finds packets. If it does not, say why."""
        # The second try follows the publisher to another message type.
        return (
            None
            if wait()
            else self.explain_silence() or (None if wait() else self.explain_silence())
        )

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _subscribe_as(self, type_name: str) -> str | None:
        package, _, name = type_name.split("/")
        try:
            message_class = getattr(importlib.import_module(f"{package}.msg"), name)
        except ModuleNotFoundError:
            return (
                f"{self.topic} is published as {type_name}: source a workspace that has {package}"
            )
        self.close()
        self._subscription = self._node.create_subscription(
            message_class, self.topic, self._receive, PACKETS, raw=True
        )
        self._type = type_name
        return None

    def _receive(self, message: bytes) -> None:
        started_s = time.monotonic()
        for late, waiting in itertools.groupby(self._waiting(message), lambda each: each[1]):
            packets = (packet for packet, _ in waiting)
            for run in ([packet] for packet in packets) if late else self.decoder.runs(packets):
                with self._skipping():
                    if late:
                        self.decoder.drop(*run)
                    else:
                        self.use(run)
                        self._heard_s = time.monotonic()
        now_s, rest_s = time.monotonic(), min(self._spare_s(), _REST_S, self._max_backlog_s / 4)
        is_light = now_s - started_s < min(_LIGHT_LOAD * (now_s - self._done_s), _TURN_S)
        self._done_s = now_s
        if is_light and rest_s > _LEAST_REST_S:
            time.sleep(rest_s)

    def _waiting(self, message: bytes) -> Iterator[tuple[Packet, bool]]:
        """Each with whether it is late. Taking them directly spares the executor's overhead."""
        until_s, late = time.monotonic() + _TURN_S, False
        while True:
            with self._skipping():
                yield parse_packet(message, self._type), late
            if time.monotonic() > until_s:
                return
            if not (taken := take(self._subscription)):
                self._backlog.ran_empty()
                return
            message, sent_ns = taken[0], taken[1]["source_timestamp"]
            late = self._backlog.waited_s(sent_ns, time.time_ns()) > self._max_backlog_s

    @contextmanager
    def _skipping(self) -> Iterator[None]:
        try:
            yield
        except EventClipError as error:
            self._refusal = f": {error}"
            self._node.get_logger().warning(f"Skipping a packet: {error}", throttle_duration_sec=5)

    def use(self, run: list[Packet]) -> None:
        self._on_chunk(self.decoder.decode(*run))


def node_name(endpoint: Any) -> str:
    """Of a publisher or subscription that the graph reports."""
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"
