import io
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image as Picture
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image

from eventclip_ros.nodes.client.client import Client
from eventclip_ros.nodes.common.base import OK, WARN
from eventclip_ros.nodes.common.messages import PACKETS, header, octets
from eventclip_ros.nodes.inputs.rgb_camera import RgbCamera
from eventclip_ros.spec.sensor import Sensor
from support.commands import eventclip, eventclip_json
from support.events import chunks_of, random_events, shape_events
from support.pictures import ENCODINGS, ORANGE, image_fields
from support.robot import running

pytestmark = pytest.mark.slow
SENSOR = Sensor(120, 100)


def image(encoding, **options):
    fields = image_fields(encoding, **options)
    return Image(**fields | {"data": octets(fields["data"])})


@contextmanager
def drifting_camera(topic):
    """16 bits, stamped on a clock that began 3 s ago and runs 500 ppm fast."""
    stop = threading.Event()

    def camera():
        with Client("rgb") as client:
            publisher, start_ns = (
                client.node.create_publisher(Image, topic, PACKETS),
                time.time_ns(),
            )
            tiles = np.random.default_rng(0).integers(1 << 16, size=(6, 8), dtype=np.uint16)
            data = octets(tiles.repeat(8, 0).repeat(8, 1).tobytes())
            while not stop.wait(0.03):
                stamp = header(3 * 10**9 + round(1.0005 * (time.time_ns() - start_ns)), "rgb")
                publisher.publish(
                    Image(header=stamp, height=48, width=64, step=128, encoding="mono16", data=data)
                )

    (thread := threading.Thread(target=camera)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_a_drifting_camera_is_paired_and_labels_go_on_when_it_stops(trained, tmp_path):
    ring = chunks_of(shape_events(7000, 0, 0.3), SENSOR)
    with running(tmp_path, "--model", trained, "--rgb-topic", "/drifting/image") as robot:
        with drifting_camera("/drifting/image"):
            with robot.watching(chunks_of(random_events(20), SENSOR)):
                robot.until(
                    lambda: len(robot.scores) > 3 and robot.state in ("unknown", "recognized")
                )
            with robot.watching(ring):
                robot.until(lambda: robot.label == "ring")
                robot.until(lambda: int(robot.health("recognizer")[2]["fused_windows"]) > 10)
                level, _, values = robot.health("recognizer")
                assert (level, values["rgb_clock"]) == (OK, "arrival")
                assert abs(float(values["rgb_gap_ms"])) < 100
                lesson = eventclip_json(
                    "teach",
                    "hoop",
                    "--namespace",
                    robot.namespace,
                    "--seconds",
                    1.2,
                    "--with-rgb",
                    "--no-retrain",
                    "--dataset",
                    tmp_path / "set",
                    "--model",
                    "default",
                )
                assert 0 < len(list(tmp_path.glob("set/hoop/*.png"))) <= lesson["examples"]
        with robot.watching(ring):
            robot.until(lambda: "events alone" in robot.health("recognizer")[1])
            assert robot.health("recognizer")[0] == WARN
            robot.scores.clear()
            robot.until(lambda: len(robot.scores) > 5 and robot.label == "ring")
        with robot.watching(chunks_of(random_events(20), SENSOR)):
            robot.until(lambda: robot.state == "idle")


def test_teaching_with_rgb_retrains_and_the_robot_then_names_the_object(tiny_backbone, tmp_path):
    parameters = {"backbone": tiny_backbone, "style": "grey-on-black", "rgb_topic": "/taught/image"}
    with running(tmp_path, labels="other", **parameters) as robot, drifting_camera("/taught/image"):
        options = ("--namespace", robot.namespace, "--dataset", tmp_path / "set", "--with-rgb")
        films = {
            name: chunks_of(shape_events(9000, n, 0.3), SENSOR)
            for n, name in enumerate(("hoop", "rod"))
        }
        for name, more in (("hoop", ["--no-retrain"]), ("rod", [])):
            with robot.watching(films[name]):
                lesson = eventclip_json("teach", name, "--seconds", 2, *options, *more)
        assert (lesson["method"], lesson["switched"]) == ("safe", True)
        for name, film in films.items():
            with robot.watching(film):
                robot.until(lambda name=name: robot.label == name)
        with robot.watching(films["rod"]):
            robot.until(lambda: int(robot.health("recognizer")[2]["fused_windows"]) > 0)


def test_with_the_branch_off_opencv_is_never_loaded(trained, tmp_path):
    with running(tmp_path, "--model", trained) as robot:
        assert not [m for m in robot.node("recognizer").memory_maps() if "cv2" in m.path]


def compressed(kind):
    Picture.new("RGB", (8, 6), ORANGE).save(file := io.BytesIO(), kind)
    return CompressedImage(format=f"rgb8; {kind} compressed bgr8", data=octets(file.getvalue()))


@pytest.mark.parametrize("kind", [Image, CompressedImage])
def test_whichever_type_is_published_comes_through_cv_bridge(kind):
    messages = [image(e, big_endian=True) for e in ENCODINGS if "mono" not in e]
    messages = messages if kind is Image else [compressed("jpeg"), compressed("png")]
    with Client("test") as client:
        pictures, topic = [], f"/rgb_{kind.__name__}"
        publisher, camera = (
            client.node.create_publisher(kind, topic, 1),
            RgbCamera(client.node, topic, pictures.append),
        )
        assert client.wait(lambda: camera.tend() and publisher.get_subscription_count(), 20)
        for message in messages:
            publisher.publish(message)
            assert client.wait(lambda: pictures, 10)
            pixels = pictures.pop().pixels()
            assert pixels.shape == (6, 8, 3)
            assert np.allclose(pixels >> 8 * (pixels.itemsize - 1), ORANGE, atol=3)


def test_a_played_recording_brings_its_pictures_and_no_warning(trained, data, tmp_path):
    with running(tmp_path, "--model", trained, "--rgb-topic", "picture", ready=False) as robot:
        result = eventclip(
            "play", data / "unlabelled/road.aedat4", "--events-topic", robot.topic, "--wait-s", 120
        )
        assert f"{robot.namespace}/picture" in result.stderr
        robot.spin(1)  # Past the reports that have queued up.
        values = robot.health("recognizer")[2]
        assert int(values["fused_windows"]) > 2 * int(values["unpaired_windows"]) >= 0
        assert values["rgb_clock"] == "header"
        assert "no usable packet" not in robot.log.read_text().partition("Ready")[0]


def test_pictures_and_diagnostics_go_on_while_the_labels_change(tiny_backbone, tmp_path):
    still = chunks_of(random_events(20), SENSOR)
    with (
        running(tmp_path, "--backbone", tiny_backbone, "--rgb-topic", "/changing/image") as robot,
        drifting_camera("/changing/image"),
        robot.watching(still),
    ):
        robot.until(lambda: robot.scores)
        service = robot.client.node.create_client(
            SetParameters, f"{robot.namespace}/recognizer/set_parameters"
        )
        robot.until(service.service_is_ready)
        labels = Parameter("labels", value=[f"thing {n}" for n in range(20_000)])
        answer = service.call_async(SetParameters.Request(parameters=[labels.to_parameter_msg()]))
        robot.spin(0.5)
        robot.scores.clear()
        states = len(robot.states)
        robot.health("recognizer")
        robot.until(lambda: len(robot.scores) > 2)
        assert not answer.done()
        assert "idle" not in robot.states[states:]
