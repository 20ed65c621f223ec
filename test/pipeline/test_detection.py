"""The real detector, offline."""

import json

import numpy as np
import pytest
import torch
from PIL import Image

from eventclip_ros import EventCLIP
from eventclip_ros.datasets.taught import write_example
from eventclip_ros.events.events import Chunk
from eventclip_ros.events.simulator import SimulatedCamera, circle_over, drifting, hold, still
from eventclip_ros.models.detection.owl import Owl
from eventclip_ros.models.detection.store import load_detector
from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.models.store import load_model
from eventclip_ros.nodes.client.demo import SENSOR, film_together, picture
from eventclip_ros.pipeline.isolate import isolated
from eventclip_ros.pipeline.track import track_recording
from eventclip_ros.recordings.recording import Picture, Recording
from eventclip_ros.spec.robot import RobotSettings
from support.commands import eventclip_json
from support.events import all_events, flicker, in_order, random_events

pytestmark = pytest.mark.slow
LABELS = "cat,motorcycle,person,car"


@pytest.fixture(scope="module")
def detector():
    return load_detector(load_model(RobotSettings.read(None, labels=LABELS).recognizer, fuses=True))


@pytest.fixture(scope="module")
def together():
    return film_together()


def tracked(detector, chunks, pictures=(), **parameters):
    recording = Recording(None, "test", lambda: iter(chunks), pictures=lambda: iter(pictures))
    return list(
        track_recording(recording, detector, RobotSettings.read(None, rate_hz=4, **parameters))
    )


def test_the_tower_gives_transformers_own_boxes_and_logits(detector):
    from transformers import CLIPTokenizer, OwlViTForObjectDetection, OwlViTImageProcessor

    folder, image = detector.owl.folder, picture("cat").resize((768, 768)).convert("RGB")
    inputs = CLIPTokenizer.from_pretrained(folder)(["a cat"], return_tensors="pt")
    inputs |= OwlViTImageProcessor()(image, return_tensors="pt")
    with torch.inference_mode():
        theirs = OwlViTForObjectDetection.from_pretrained(folder)(**inputs)
    owl = Owl(folder, Runtime.choose("cpu", "fp32"), 24)
    ours = owl.tokens(torch.tensor(np.asarray(image)).permute(2, 0, 1), 24, 24)
    best = theirs.logits[0, :, 0].argmax()
    assert torch.allclose(ours.logits(owl.encode_texts(["a cat"])), theirs.logits[0], atol=0.05)
    middle, size = theirs.pred_boxes[0, best].chunk(2)
    corners = torch.cat([middle - size / 2, middle + size / 2]).clamp(0, 1)
    assert torch.allclose(ours.corners[best], corners, atol=0.005)


def test_objects_keep_their_ids_and_places_through_a_stop(detector, together):
    quiet = SimulatedCamera(SENSOR).watch(hold(Image.new("L", SENSOR), 2.0))
    later = [Chunk.of(c.events.shifted(2_000_000), SENSOR) for c in quiet]
    again = [Chunk.of(c.events.shifted(4_000_000), SENSOR) for c in together[:200]]
    moments = [m for m in tracked(detector, [*together, *later, *again]) if m.t_s > 1.5]
    assert len({frozenset(track[:2] for track in m.tracks) for m in moments}) == 1
    middles = {
        track.label: track.box[0] + track.box[2] / 2 for track in moments[len(moments) // 2].tracks
    }
    assert middles == pytest.approx({"cat": 105, "motorcycle": 278}, abs=15)
    assert {m.decision.label for m in moments} <= {"cat", "motorcycle"}


def test_boxes_under_a_roi_are_in_the_whole_sensors_pixels(detector, together):
    tracks = tracked(detector, together, roi=(173, 0, 173, 260))[-1].tracks
    assert (tracks[0].label, tracks[0].box[0] > 200) == ("motorcycle", True), tracks
    assert "cat" not in [track.label for track in tracks]


def test_rgb_finds_what_has_never_moved(detector):
    page = next(drifting(still(Image.new("L", SENSOR, 190), 0), [picture("cat", 200)], 1))[1]
    pictures = [Picture(t, t, np.asarray(page).view) for t in range(1, 15 * 10**8, 10**8)]
    chunks = list(SimulatedCamera(SENSOR).watch(hold(page, 1.5)))
    assert [track.label for track in tracked(detector, chunks, pictures)[-1].tracks] == ["cat"]


def switched_on():
    scene = np.asarray(picture("cat").resize(SENSOR)) / 255
    gains = np.interp(np.arange(100), [30, 40], [0.4, 1])
    views = [
        (10_000 * n, Image.fromarray((gain * (60 + 100 * scene)).astype(np.uint8)))
        for n, gain in enumerate(gains)
    ]
    return all_events(SimulatedCamera(SENSOR).watch(views))


@pytest.mark.parametrize(
    "events",
    [
        lambda: random_events(400_000, SENSOR),
        lambda: in_order(flicker(100, (100, 60, 30, 60)), random_events(9000, SENSOR)),
        lambda: in_order(flicker(7, (100, 60, 60, 120)), random_events(9000, SENSOR)),
        switched_on,
    ],
    ids=["noise", "mains", "blinking", "switched on"],
)
def test_noise_and_lights_give_no_box(detector, events):
    moments = tracked(detector, [Chunk.of(events(), SENSOR)])
    assert len(moments) > 50
    assert not any(moment.tracks for moment in moments)


def test_teaching_takes_the_object_and_leaves_the_table(detector):
    table = circle_over(
        Image.fromarray(np.random.default_rng(0).integers(90, 170, (18, 24), np.uint8)).resize(
            SENSOR, Image.Resampling.BICUBIC
        ),
        SENSOR,
        0.5,
    )
    events = all_events(
        SimulatedCamera(SENSOR).watch(drifting(table, [picture("motorcycle", 150)], 2))
    )
    box = isolated(Chunk.of(events, SENSOR), detector).events.box()
    assert 80 < box.width < 230 < events.box().width
    assert box.x + box.width / 2 == pytest.approx(183, abs=25)


def test_real_people_are_found_in_python_and_scored_by_the_command(data, tmp_path):
    found = EventCLIP(["person", "car"]).detect(data / "pedro/13230.npz")
    assert [own.label for own in found] == ["person", "person"]
    assert sorted(own.box for own in found)[0] == pytest.approx([76, 36, 44, 126], abs=12)
    files = ("--predictions", tmp_path / "found.json", "--report", tmp_path / "report.html")
    figures = eventclip_json(
        "evaluate", data / "pedro", "--boxes", data / "pedro/boxes.json", *files
    )
    assert (figures["ap50"] > 0.4, figures["hits"] >= 4, figures["false_boxes"]) == (True, True, 0)
    assert set(json.loads(files[1].read_text())[0]) == {"image_id", "category_id", "bbox", "score"}
    assert "data:image" in files[3].read_text()


def test_a_packed_detector_needs_no_network_also_for_new_labels(together, tmp_path, no_network):
    write_example(Chunk.of(all_events(together), SENSOR), file := tmp_path / "a.npz")
    eventclip_json(
        "pack", "--model", "fast", "--labels", "cat", "--detect", "--out", tmp_path / "m"
    )
    options = ("--model", tmp_path / "m", "--labels", "motorbike,lamp", "--rate", 3)
    frames = eventclip_json(
        "detect", file, *options, "--video", tmp_path / "a.mp4", env=no_network
    )["frames"]
    assert np.diff([frame["time_s"] for frame in frames]).max() <= 0.1001
    assert [own["label"] for own in frames[-1]["objects"]] == ["motorbike"]
    assert (tmp_path / "a.mp4").stat().st_size > 5000
