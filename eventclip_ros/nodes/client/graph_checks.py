"""What `eventclip doctor` finds on the ROS graph."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from eventclip_ros.events.events import Chunk
from eventclip_ros.nodes.client.client import Client
from eventclip_ros.nodes.client.findings import Finding, model_finding
from eventclip_ros.nodes.client.remote import Remote
from eventclip_ros.nodes.common.base import OK, WARN
from eventclip_ros.nodes.inputs.camera import Camera
from eventclip_ros.pipeline.windower import compile_kernels
from eventclip_ros.spec.settings import NAMESPACE, NODE_SETTINGS, WindowerSettings

_LISTEN_S = 2.0


def check_graph(namespace: str, events_topic: str, *, running_model: bool) -> Iterator[Finding]:
    """Without a namespace, every one that has one of the nodes is checked."""
    compile_kernels()
    with Client("eventclip_doctor") as client:
        reports = client.collect(DiagnosticArray, "/diagnostics")
        for own in [namespace] if namespace else _namespaces(client):
            robot = Remote(client, own)
            runs = robot.runs("windower")
            settings = WindowerSettings.parse(robot.parameters("windower") if runs else {})
            camera = list(
                _check_camera(client, robot.resolve(events_topic or settings.events_topic))
            )
            statuses = _statuses(client, reports, robot.namespace)
            if (windower := statuses["windower"]) and windower.level == OK and not events_topic:
                # It knows the other signs of life of a camera that is silent in a still scene.
                camera[0] = (
                    camera[0]
                    if camera[0].level == "ok"
                    else Finding("camera", "ok", windower.message)
                )
            yield from camera
            yield from _check_nodes(statuses, robot.namespace or "/")
            if running_model and (recognizer := statuses["recognizer"]):
                yield _check_model({item.key: item.value for item in recognizer.values})


def _namespaces(client: Client) -> list[str]:
    def found() -> set[str]:
        nodes = client.node.get_node_names_and_namespaces()
        return {namespace for name, namespace in nodes if name in NODE_SETTINGS}

    if client.discover(found):
        client.wait(lambda: False, 1.0)  # There may be more.
    return sorted(found()) or [NAMESPACE]


def _statuses(client: Client, reports: list[Any], namespace: str) -> dict[str, Any]:
    """Each node's newest. One node may be discovered seconds after the others."""

    def heard() -> dict[str, Any]:
        newest = {status.name: status for report in reports for status in report.status}
        return {node: newest.get(f"{namespace}/{node}") for node in NODE_SETTINGS}

    if any(heard().values()):
        client.discover(lambda: all(heard().values()))
    return heard()


def _check_nodes(statuses: dict[str, Any], namespace: str) -> Iterator[Finding]:
    if not any(statuses.values()):
        yield Finding("nodes", "warning", f"none runs in {namespace}", "Start recognize.launch.py.")
        return
    for node, status in statuses.items():
        if status is None:
            yield Finding(node, "error", "sends no diagnostics", "See the launch's log.")
        else:
            level = {OK: "ok", WARN: "warning"}.get(status.level, "error")
            yield Finding(node, level, f"{status.message} (in {namespace})")


def _check_model(values: dict[str, str]) -> Finding:
    """By the recognizer's own report. Its folder may be on another machine."""
    if "backbone" not in values:
        return Finding("model", "warning", f"{values.get('model')} is not active yet")
    return model_finding(values["model"], values["backbone"], float(values["model_ms"]))


def _check_camera(client: Client, topic: str) -> Iterator[Finding]:
    newest: deque[Chunk] = deque(maxlen=1)
    camera = Camera(client.node, topic, lambda c: newest.extend([c] if c else []), max_backlog_s=1)
    try:
        yield from _watch(client, camera, newest)
    finally:
        camera.close()


def _watch(client: Client, camera: Camera, newest: deque[Chunk]) -> Iterator[Finding]:
    topic = camera.topic
    silence = camera.await_packets(lambda: client.discover(lambda: newest))
    if not newest:
        yield Finding("camera", "error", silence or f"the packets on {topic} are empty")
        return
    counts = camera.decoder.counts
    packets, events = counts.packets, counts.events
    client.wait(lambda: False, _LISTEN_S)
    packets, events = counts.packets - packets, counts.events - events
    rates = f"{packets / _LISTEN_S:,.0f} packets/s, {events / _LISTEN_S:,.0f} events/s"
    yield Finding("camera", "ok", f"{topic}: {newest[0].sensor}, {rates}")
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
        if qos.durability == DurabilityPolicy.TRANSIENT_LOCAL:
            kind += ", transient local"
        yield Finding("qos", "ok", f"the driver is {kind}, and its packets reach our subscription")
