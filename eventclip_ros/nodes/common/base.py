"""What the three nodes share: steady timers, diagnostics and a clean end."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from eventclip_ros.spec.base import Spec
from eventclip_ros.spec.status import parse_text
from eventclip_ros.support.errors import ReleaseError

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


_Message = TypeVar("_Message", bound=Spec)


class Health(NamedTuple):
    """One entry of `/diagnostics`."""

    level: bytes
    message: str
    values: Mapping[str, object]


class _Periodic(NamedTuple):
    period_s: float
    callback: Callable[[], None]


class Rates:
    """Turns running totals into rates over the time since the last call."""

    def __init__(self) -> None:
        self._totals: dict[str, int] = {}
        self._at_s = time.monotonic()

    def per_second(self, totals: Mapping[str, int]) -> dict[str, float]:
        now_s = time.monotonic()
        rates = {k: (v - self._totals.get(k, 0)) / (now_s - self._at_s) for k, v in totals.items()}
        self._totals, self._at_s = dict(totals), now_s
        return rates


def take(subscription: Any) -> tuple[Any, dict[str, int]] | None:
    """The next waiting message and its times, taken as an executor would but without one."""
    with subscription.handle:
        return subscription.handle.take_message(subscription.msg_type, subscription.raw)


class PipelineNode(Node):  # type: ignore[misc]
    """A node that reports its health once a second."""

    _warns_until_s = 0.0

    def __init__(self, name: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self._periodic: list[_Periodic] = []
        self._strangers: dict[str, str] = {}
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.every(1.0, self._report)

    @classmethod
    def run(cls, stop: threading.Event) -> None:
        """Make the node, and serve it until `stop` is set."""
        # rclpy's own handler ends the context under running callbacks, which then raise.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        try:
            node = cls()  # type: ignore[call-arg]
            executor = SingleThreadedExecutor()
            executor.add_node(node)
            while not stop.is_set():
                executor.spin_once()
            node.finish()
            executor.shutdown(0.3)
            node.destroy_node()
        finally:
            rclpy.try_shutdown()

    @property
    def waitables(self) -> Iterator[Any]:
        """rclpy has two for each topic, to warn of a peer that does not match.

        Its executor spends most of each wake on them, so it sees them only after each report.
        """
        return super().waitables if time.monotonic() < self._warns_until_s else iter(())

    def finish(self) -> None:
        """Last words before the node ends."""

    def health(self) -> Health:
        raise NotImplementedError

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """A timer on the steady clock, which runs even if simulated time does not."""
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(period_s, callback, clock=clock)
        self._periodic.append(_Periodic(period_s, callback))

    def listen(
        self,
        topic: str,
        sender: str,
        kind: type[_Message],
        hear: Callable[[_Message], None],
        qos: Any = 10,
    ) -> None:
        """Subscribe to a message that is private to the three nodes."""

        def receive(message: String) -> None:
            with self.reading_from(sender):
                hear(parse_text(kind, message.data, sender))

        self.create_subscription(String, topic, receive, qos)

    @contextmanager
    def reading_from(self, sender: str) -> Iterator[None]:
        """A message of another release is passed over, and named in the diagnostics."""
        try:
            yield
            self._strangers.pop(sender, None)
        except ReleaseError as error:
            self._strangers[sender] = str(error)
            self.get_logger().error(str(error), throttle_duration_sec=30)
            self.meet_stranger(sender, str(error))

    def meet_stranger(self, sender: str, reason: str) -> None:
        """Another node has turned out to be of another release."""

    def serve_until(self, future: Future[Any]) -> None:
        """Run the timers and subscriptions from inside a service that must wait for its answer.

        rclpy's multi-threaded executor would spin on a whole core instead.
        """
        due_s = dict.fromkeys(self._periodic, 0.0)
        while not wait([future], timeout=0.01).done:
            for subscription in list(self.subscriptions):
                if taken := take(subscription):
                    subscription.callback(taken[0])
            for periodic in [each for each, at_s in due_s.items() if at_s <= time.monotonic()]:
                due_s[periodic] = time.monotonic() + periodic.period_s
                periodic.callback()

    def _report(self) -> None:
        self._warns_until_s = time.monotonic() + 0.1
        level, message, values = self.health()
        if self._strangers:
            level, message = ERROR, "; ".join(self._strangers.values())
        status = DiagnosticStatus(
            level=level, name=self.get_fully_qualified_name(), message=message
        )
        status.hardware_id = self.get_namespace()
        status.values = [
            KeyValue(key=key, value=f"{value:.1f}" if isinstance(value, float) else str(value))
            for key, value in values.items()
        ]
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)
