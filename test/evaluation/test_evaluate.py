import base64
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from importlib import resources

import pytest

from eventclip_ros.datasets.annotations import Interval
from eventclip_ros.datasets.folders import find_dataset
from eventclip_ros.evaluation.folder import evaluate_folder
from eventclip_ros.evaluation.stream import evaluate_stream
from eventclip_ros.models.store import load_model
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.video import read_video
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.support.errors import RecordingError
from support.bags import DATE_NS, write_bag
from support.commands import eventclip, eventclip_json, refusal
from support.events import SMALL, chunks_of, shape_events, write_atis

AWKWARD = ("<b>", "=1+1", "$x^$")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("set")
    for seed in range(9):
        write_atis(root / AWKWARD[seed % 3] / f"{seed}.bin", shape_events(3000, seed=seed))
    (root / "<b>/broken.dat").write_text("no events")
    return root


@pytest.fixture(scope="module")
def evaluated(folder, tiny_backbone, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    result = eventclip(
        "evaluate",
        folder,
        "--backbone",
        tiny_backbone,
        "--json",
        "--report",
        out / "r.html",
        "--csv",
        out / "r.csv",
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), result.stderr, out


@pytest.mark.slow
def test_an_unreadable_file_is_named_and_counted(evaluated):
    summary, log, out = evaluated
    assert (summary["samples"], summary["unreadable"]) == (9, 1)
    assert all(
        "broken.dat" in text for text in (log, *(file.read_text() for file in out.iterdir()))
    )


@pytest.mark.slow
def test_labels_stay_text_in_the_page_its_plots_and_the_csv(evaluated):
    page = (evaluated[2] / "r.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)', page))
    confusion = base64.b64decode(re.search(r'base64,([^"]*)" alt="Confusion', page)[1])
    assert set(AWKWARD) <= set(ET.fromstring(confusion).itertext())
    with (evaluated[2] / "r.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row["truth"] for row in rows} == {"<b>", "'=1+1", "$x^$", ""}
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


@pytest.mark.slow
def test_torchrun_gives_the_same_result(evaluated, folder, tiny_backbone, tmp_path):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    command = [
        *torchrun,
        "-m",
        "eventclip_ros",
        "evaluate",
        folder,
        "--backbone",
        tiny_backbone,
        "--json",
    ]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "EVENTCLIP_CACHE": str(tmp_path)}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)
    assert result.returncode == 0, result.stderr
    shared, alone = json.loads(result.stdout), dict(evaluated[0])
    assert shared.pop("ece") == pytest.approx(alone.pop("ece"), abs=1e-3)
    assert shared == alone


def test_new_labels_need_no_frame_encoded_again(folder, tiny_backbone, monkeypatch):
    settings, dataset = (
        RecognizerSettings(backbone=tiny_backbone, labels=AWKWARD),
        find_dataset(folder, ()),
    )
    evaluate_folder(dataset, load_model(settings))
    model = load_model(settings.changed(labels=(*AWKWARD, "new")))
    monkeypatch.setattr(model.backbone, "encode_frames", None)
    assert len(evaluate_folder(dataset, model).outcomes) == 9


def test_annotations_count_from_the_bags_start_or_from_1970(tmp_path, tiny_backbone):
    chunks = chunks_of(shape_events(90_000, start_us=7_000_000), SMALL, range(0, 90_000, 900))
    bag = open_recording(write_bag(tmp_path / "bag", chunks, lead_s=5))
    model = load_model(RecognizerSettings(backbone=tiny_backbone, labels="a,b"))

    def outcomes(origin_s):
        intervals = [
            Interval(origin_s + 1, origin_s + 2, "A"),
            Interval(origin_s + 5.2, origin_s + 5.8, "b"),
        ]
        results = evaluate_stream(bag, intervals, model, RobotSettings())
        return [(outcome.truth, bool(outcome.ranking)) for outcome in results.outcomes]

    assert outcomes(0) == outcomes(DATE_NS / 1e9 + 2) == [("a", False), ("b", True)]
    with pytest.raises(RecordingError, match="outside the recording"):
        outcomes(5000)


def test_a_bag_needs_annotations_and_outputs_never_replace_inputs(tmp_path):
    file = write_atis(tmp_path / "a.bin", shape_events(500))
    assert "--annotations" in refusal("evaluate", file)
    assert "in use" in refusal(
        "evaluate", file, "--annotations", tmp_path / "a.csv", "--csv", tmp_path / "a.csv"
    )


@pytest.mark.slow
def test_a_simulated_bag_is_recognised_on_its_timeline_with_real_weights(tmp_path):
    (tmp_path / "in").mkdir()
    for label, name in (("cat", "chelsea.png"), ("motorcycle", "motorcycle_left.png")):
        shutil.copy(resources.files("skimage.data") / name, tmp_path / f"in/{label}.png")
    made = eventclip_json("simulate", tmp_path / "in", "--out", tmp_path / "bag", "--seconds", 1)
    assert "exists" in refusal("simulate", tmp_path / "in", "--out", tmp_path / "bag")
    assert "/camera/image_raw" in (tmp_path / "bag/metadata.yaml").read_text()

    summary = eventclip_json(
        "evaluate",
        made["bag"],
        "--annotations",
        made["annotations"],
        "--report",
        tmp_path / "r.html",
    )
    assert (summary["samples"], summary["top1"], summary["missed"], summary["false_triggers"]) == (
        2,
        1,
        0,
        0,
    )
    assert 0.1 < summary["detection_delay_s"] < 0.6
    assert "Timeline of truth" in (tmp_path / "r.html").read_text()

    answer = eventclip_json(
        "classify",
        made["bag"],
        "--labels",
        "cat,motorcycle",
        "--timeline",
        "--video",
        tmp_path / "v.mp4",
    )
    assert [span["label"] for span in answer["timeline"] if span["label"]] == ["cat", "motorcycle"]
    assert len(list(read_video(tmp_path / "v.mp4"))) > 25

    again = eventclip_json(
        "simulate", tmp_path / "v.mp4", "--out", tmp_path / "from_video", "--sensor", "128x128"
    )
    assert eventclip_json("info", again["bag"])["events"] > 10_000


@pytest.mark.slow
def test_the_papers_recipe_tells_real_cars_from_background(data, tmp_path):
    for label in ("background", "car"):
        (tmp_path / label).mkdir()
        for file in sorted((data / "ncars/test" / label).iterdir())[::40]:
            (tmp_path / label / file.name).symlink_to(file)
    summary = eventclip_json("evaluate", tmp_path, "--model", "paper-ncars")
    assert summary["samples"] == 20
    assert summary["top1"] >= 0.7
