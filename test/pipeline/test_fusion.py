import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from eventclip_ros.decision.fusion import fuse
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.frames.view import View
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.classify import classify_recording
from eventclip_ros.pipeline.pairing import Pairer
from eventclip_ros.pipeline.recognizer import Recognizer
from eventclip_ros.pipeline.replay import Replay
from eventclip_ros.pipeline.window import Window
from eventclip_ros.recordings.bags.writer import BagWriter
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.pictures import open_picture, with_rgb
from eventclip_ros.recordings.recording import Picture
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.training.data.degrade import darkened
from support.models import FIVE_LABELS

MS, DATE_NS = 10**6, 1_700_000_000 * 10**9


def window_at(stamp_ns, t_us, planes=None, framing=""):
    return Window(
        None if planes is None else View.whole("frame", planes),
        framing,
        0,
        0,
        0,
        0,
        t_us,
        stamp_ns,
        "",
    )


@pytest.mark.parametrize(
    ("clock", "latency_ms", "start_ns", "drift"),
    [
        ("header", 60, DATE_NS, 0),
        ("sensor", 30, 3 * 10**9, 1e-4),
        ("sensor", 30, DATE_NS, 1e-4),
        ("arrival", 2, 77 * 10**9, -1e-4),
    ],
)
def test_pictures_pair_rightly_for_hours_whichever_clock_stamps_them(
    clock, latency_ms, start_ns, drift
):
    pairer, random = Pairer(), np.random.default_rng(0)
    sensor_start_ns = start_ns if clock == "sensor" else 3 * 10**9
    for second in range(0, 3 * 3600, 60):
        for t_ns in range(second * 10**9, (second + 1) * 10**9, 20 * MS):
            arrived_ns = DATE_NS + t_ns + latency_ms * MS + int(random.exponential(2 * MS))
            pairer.hear_picture(Picture(start_ns + round(t_ns * (1 + drift)), arrived_ns, t_ns))
        wanted_ns = t_ns - 100 * MS
        window = window_at(
            DATE_NS + wanted_ns, round(sensor_start_ns + wanted_ns * (1 + 1e-4)) // 1000
        )
        pairer.hear_window(window, window.stamp_ns + 2 * MS)
        assert pairer.picture_for(window).pixels == wanted_ns
    assert pairer.clock == clock


def test_pictures_that_fall_behind_or_stop_pair_with_nothing():
    pairer = Pairer()
    for t_ms in range(0, 3000, 50):
        now_ns, late_ns = DATE_NS + t_ms * MS, 800 * MS * (t_ms >= 1000)
        if not 1000 <= t_ms < 1800:
            pairer.hear_picture(Picture(now_ns - late_ns, now_ns, None))
        pairer.hear_window(window := window_at(now_ns, 1000 * t_ms), now_ns)
        assert bool(pairer.picture_for(window)) == (t_ms < 1200)
    assert pairer.newest(now_ns) is None


@given(st.lists(st.floats(1e-6, 0.2), min_size=5, max_size=5), st.integers(0, 4))
def test_an_untrusted_modality_changes_nothing_and_a_sure_one_wins_over_it(shares, label):
    events, sure = np.array(shares), np.eye(5)[label] * 0.98 + 0.002
    assert fuse(events, 1e-12 * sure) == pytest.approx(events, rel=1e-3)
    assert fuse(1e-4 * events, sure).argmax() == label


def test_two_sure_modalities_that_disagree_give_no_sure_answer():
    assert fuse(np.array([0.97, 0.03]), np.array([0.05, 0.95])).max() < 0.75


def test_each_picture_is_encoded_once(tiny_backbone, monkeypatch):
    model = load_model(RecognizerSettings(backbone=tiny_backbone, labels="a,b", style="relief"))
    encode, passes = model.backbone.encode_frames, []
    monkeypatch.setattr(
        model.backbone, "encode_frames", lambda f, tap: passes.append(f.shape[:2]) or encode(f, tap)
    )
    stage, random = Recognizer(model, history_s=1), np.random.default_rng(0)
    pictures = [
        Picture(i, i, random.integers(256, size=(8, 8), dtype="u1").repeat(8, 0).repeat(8, 1).view)
        for i in range(3)
    ]
    for i in range(6):
        planes = random.integers(256, size=(1, 64, 64), dtype="u1")
        stage.recognize(window_at(i, i, planes, model.spec.framing.hash), pictures[i // 2])
    assert (passes.count((1, 1)), passes.count((1, 3)), len(passes)) == (6, 3, 9)


@pytest.fixture(scope="module")
def fused():
    return load_model(RecognizerSettings(labels=FIVE_LABELS), fuses=True)


@pytest.mark.slow
def test_real_weights_follow_clear_rgb_and_ignore_a_black_frame(fused, data, face, tmp_path):
    chair = next((data / "caltech101/train/chair").iterdir())
    dark = darkened(np.asarray(open_picture(chair)), 0.01, 6, np.random.default_rng(0))
    Image.fromarray(dark).save(tmp_path / "dark.png")
    assert (
        classify_recording(with_rgb(open_recording(face), tmp_path / "dark.png"), fused).label
        == "human face"
    )
    vague = open_recording(data / "recordings/gesture_2.bin")
    assert classify_recording(vague, fused).label is None
    assert classify_recording(with_rgb(vague, chair), fused).label == "chair"


@pytest.mark.slow
def test_a_still_scene_is_named_from_a_bags_rgb_and_is_idle_once_that_stops(
    fused, data, face, tmp_path
):
    chair = open_picture(next((data / "caltech101/train/chair").iterdir()))
    stream, first = Packetizer(start_ns=DATE_NS), next(open_recording(face).chunks())
    with BagWriter(tmp_path / "bag") as bag:
        for packet in stream.play([first.of(first.events[:50], first.sensor)]):
            bag.add_packet(packet)
        for step in range(25):
            if step < 12:
                bag.add_image(DATE_NS + 1000 * stream.now_us, chair)
            for packet in stream.pause(first.sensor, 100_000):
                bag.add_packet(packet)
    steps = list(Replay(open_recording(tmp_path / "bag"), fused, RobotSettings()))
    assert (steps[8].decision.label, steps[-1].decision.state) == ("chair", "idle")
