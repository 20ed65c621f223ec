"""What `eventclip doctor` finds on the ROS graph."""

from collections.abc import Iterator

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from eventclip_ros.events.events import Chunk
from eventclip_ros.nodes.base import OK, WARN
from eventclip_ros.nodes.camera import Camera
from eventclip_ros.nodes.client import Client
from eventclip_ros.nodes.remote import DISCOVERY_S, Remote
from eventclip_ros.pipeline.windower import compile_kernels
from eventclip_ros.spec.findings import Finding
from eventclip_ros.spec.settings import NODE_SETTINGS, WindowerSettings

_LISTEN_S = 2.0


def check_graph(namespace: str, events_topic: str) -> Iterator[Finding]:
    compile_kernels()
    with Client("eventclip_doctor") as client:
        reports = client.collect(DiagnosticArray, "/diagnostics")
        robot = Remote(client, namespace)
        if robot.runs("windower"):
            events_topic = events_topic or robot.parameters("windower")["events_topic"]
        topic = robot.resolve(events_topic or WindowerSettings().events_topic)
        yield from _check_camera(client, topic)

        newest = {status.name: status for report in reports for status in report.status}
        statuses = {node: newest.get(f"{robot.namespace}/{node}") for node in NODE_SETTINGS}
        if not any(statuses.values()):
            yield Finding(
                "nodes", "warning", f"none runs in {robot.namespace}", "Start recognize.launch.py."
            )
            return
        for node, status in statuses.items():
            if status is None:
                yield Finding(node, "error", "sends no diagnostics", "See the launch's log.")
            else:
                yield Finding(
                    node, {OK: "ok", WARN: "warning"}.get(status.level, "error"), status.message
                )


def _check_camera(client: Client, topic: str) -> Iterator[Finding]:
    newest: dict[str, Chunk] = {}
    camera = Camera(client.node, topic, lambda chunk: newest.update(chunk=chunk), max_backlog_s=1)
    if silence := camera.await_packets(lambda: client.wait(lambda: newest, DISCOVERY_S)):
        yield Finding("camera", "error", silence)
        return
    counts = camera.decoder.counts
    packets, events = counts.packets, counts.events
    client.wait(lambda: False, _LISTEN_S)
    packets, events = counts.packets - packets, counts.events - events
    rates = f"{packets / _LISTEN_S:,.0f} packets/s, {events / _LISTEN_S:,.0f} events/s"
    yield Finding("camera", "ok", f"{topic}: {newest['chunk'].sensor}, {rates}")
    if counts.lost_packets:
        remedy = "If they are large, start the driver with config/fastdds_large_packets.xml."
        yield Finding("transport", "warning", f"{counts.lost_packets} packets were lost", remedy)

    publishers = client.node.get_publishers_info_by_topic(topic)
    if len(publishers) > 1:
        names = ", ".join(publisher.node_name for publisher in publishers)
        yield Finding(
            "qos", "error", f"{names} all publish {topic}", "Give each camera its own topic."
        )
    elif publishers:
        qos = publishers[0].qos_profile
        kind = "reliable" if qos.reliability == ReliabilityPolicy.RELIABLE else "best effort"
        kind += ", transient local" * (qos.durability == DurabilityPolicy.TRANSIENT_LOCAL)
        yield Finding("qos", "ok", f"the driver is {kind}, and its packets reach our subscription")
