"""The three nodes as real processes, and a client that sees what a behaviour would."""

import itertools
import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import psutil
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import QoSProfile
from std_msgs.msg import String
from vision_msgs.msg import Classification, LabelInfo

from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.nodes.client.client import Client
from eventclip_ros.nodes.client.remote import Remote
from eventclip_ros.nodes.common.messages import LATCHED
from support.commands import EVENTCLIP

START_S = 300  # Long enough for a first download on a slow machine.
_numbers = itertools.count()


class Robot:
    def __init__(self, process, log, client, namespace, topic):
        self.process, self.log, self.client = process, log, client
        self.namespace, self.topic = namespace, topic
        history = QoSProfile(depth=100, durability=LATCHED.durability)
        self._states = self.collect(String, "state", history)
        self._labels = self.collect(String, "label", history)
        self.label_info = self.collect(LabelInfo, "label_info", LATCHED)
        self.scores = self.collect(Classification, "scores")
        self.classifications = self.collect(Classification, "classification")
        self._diagnostics = client.collect(DiagnosticArray, "/diagnostics")

    @property
    def states(self):
        return [message.data for message in self._states]

    @property
    def labels(self):
        return [message.data for message in self._labels]

    @property
    def state(self):
        return self.states[-1] if self.states else None

    @property
    def label(self):
        return self.labels[-1] if self.labels else None

    def collect(self, message_class, name, qos=1000):
        return self.client.collect(message_class, f"{self.namespace}/{name}", qos)

    def until(self, done, timeout_s=30):
        assert self.client.wait(done, timeout_s), self.log.read_text()

    def spin(self, seconds):
        self.client.wait(lambda: False, seconds)

    def settle(self):
        """Take in all that is left from an earlier camera."""
        self.spin(1)
        self.until(lambda: (self.state, self.label) == ("stale", ""))

    def health(self, node):
        """The node's next diagnostics: level, message and values."""
        self._diagnostics.clear()

        def reports():
            statuses = (status for report in self._diagnostics for status in report.status)
            return [status for status in statuses if status.name == f"{self.namespace}/{node}"]

        self.until(reports)
        status = reports()[-1]
        return status.level, status.message, {item.key: item.value for item in status.values}

    def call(self, service_class, name, request):
        return Remote(self.client, self.namespace).call(service_class, name, request)

    def set(self, name, value, node="recognizer"):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(SetParameters, f"{node}/set_parameters", request).results[0]

    def get(self, name, node="recognizer"):
        answer = self.call(
            GetParameters, f"{node}/get_parameters", GetParameters.Request(names=[name])
        )
        return parameter_value_to_python(answer.values[0])

    def node(self, name):
        children = psutil.Process(self.process.pid).children(recursive=True)
        (found,) = (c for c in children if any(a.split("/")[-1] == name for a in c.cmdline()))
        return found

    def play(self, packets, **options):
        assert self.client.wait_for_listeners(self.topic, START_S)
        self.client.play(self.topic, packets, **options)

    @contextmanager
    def watching(self, chunks):
        """A camera that shows the chunks again and again, from a thread of its own."""
        stop = threading.Event()

        def camera():
            with Client("camera") as client:
                stream = Packetizer(start_ns=time.time_ns())
                packets = (packet for _ in itertools.count() for packet in stream.play(chunks))
                client.play(self.topic, itertools.takewhile(lambda _: not stop.is_set(), packets))

        thread = threading.Thread(target=camera)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def interrupt(self):
        """Ctrl-C, as a terminal sends it to the group. Returns the processes left after 2 s."""
        family = [psutil.Process(self.process.pid), *psutil.Process(self.process.pid).children()]
        os.killpg(self.process.pid, signal.SIGINT)
        return psutil.wait_procs(family, timeout=2)[1]


@contextmanager
def started(command, folder, namespace, topic, *, ready=True, env=None):
    log = folder / f"{namespace.strip('/')}.log"
    with log.open("w") as output, Client("behaviour") as client:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, start_new_session=True, env=env
        )
        try:
            robot = Robot(process, log, client, namespace, topic)
            if ready:
                robot.until(lambda: robot.label_info or process.poll() is not None, START_S)
                robot.until(
                    lambda: robot.state not in (None, "starting"),
                    START_S if robot.label_info else 0,
                )
            yield robot
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGINT)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(5)
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def running(folder, *options, ready=True, **parameters):
    """`eventclip run` in a namespace of its own. Keywords are node parameters."""
    namespace = f"/test_{next(_numbers)}"
    topic = f"{namespace}/events"
    command = [
        *EVENTCLIP,
        "run",
        "--namespace",
        namespace,
        "--events-topic",
        topic,
        *map(str, options),
    ]
    if parameters:
        file = folder / "parameters.yaml"
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
        command += ["--params-file", str(file)]
    return started(command, folder, namespace, topic, ready=ready)
