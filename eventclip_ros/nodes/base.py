"""What the three nodes share: steady timers, diagnostics and a clean end."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


class Health(NamedTuple):
    """One entry of `/diagnostics`."""

    level: bytes
    message: str
    values: Mapping[str, object]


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

    def __init__(self, name: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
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

    def finish(self) -> None:
        """Last words before the node ends."""

    def health(self) -> Health:
        raise NotImplementedError

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """A timer on the steady clock, which runs even if simulated time does not."""
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(period_s, callback, clock=clock)

    def _report(self) -> None:
        level, message, values = self.health()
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
