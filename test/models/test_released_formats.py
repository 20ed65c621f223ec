import json
import shutil
from pathlib import Path

import pytest
import torch

from eventclip_ros.datasets.folders import find_dataset
from eventclip_ros.models.heads.safe import Safe
from eventclip_ros.models.model import scorer_class
from eventclip_ros.models.store import load_model, save_model
from eventclip_ros.pipeline.classify import classify_recording
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.manifest import read_manifest
from eventclip_ros.spec.settings import RecognizerSettings
from support.events import SMALL, all_events, rows, shape_events, write_atis
from support.gestures import sweep
from support.models import write_fixed_backbone

FORMAT_1 = Path(__file__).parent / "format_1"
FORMAT_2 = Path(__file__).parent / "format_2"
SCORES, LARGE = (
    json.loads((FORMAT_2 / f"{name}.json").read_text()) for name in ("scores", "large")
)


def assert_as_before_or_more_cautious(ranking, scores):
    """The rule on other objects may lower all of an answer's confidences by one factor."""
    factor = sum(dict(ranking).values()) / sum(scores.values())
    assert factor < 1.005
    assert {label: score / factor for label, score in ranking} == pytest.approx(scores, abs=5e-3)


@pytest.mark.slow
def test_a_folder_of_format_1_ranks_as_its_release_did_also_once_saved_again(data, tmp_path):
    """The folder and the scores were written by release 0.1.0."""
    settings = RecognizerSettings(model=str(FORMAT_1 / "model"), precision="fp32")
    save_model(first := load_model(settings), tmp_path / "again")
    again = load_model(settings.changed(model=str(tmp_path / "again")), reuse=first.backbone)
    for name, scores in json.loads((FORMAT_1 / "scores.json").read_text()).items():
        for model in (first, again):
            ranking = classify_recording(open_recording(data / "recordings" / name), model).ranking
            assert_as_before_or_more_cautious(ranking, scores)


@pytest.fixture(scope="module")
def fixed_backbone(tmp_path_factory):
    return write_fixed_backbone(tmp_path_factory.mktemp("fixed"))


@pytest.mark.parametrize("method", SCORES)
def test_so_does_one_of_format_2(method, fixed_backbone, tmp_path, caplog):
    """Written by release 0.2.0. Their reconstruction is the same file as format 1's."""
    folder = shutil.copytree(FORMAT_2 / method, tmp_path / "model")
    shutil.copy(FORMAT_1 / "model/reconstruction.safetensors", folder)
    manifest = (folder / "model.json").read_text()
    (folder / "model.json").write_text(manifest.replace("BACKBONE", str(fixed_backbone)))
    events = (
        all_events(sweep("left", 8)) if method == "eventbind" else shape_events(7000, 0, 0.3, 5)
    )
    recording = open_recording(write_atis(tmp_path / "a.bin", events))
    settings = RecognizerSettings(model=str(folder), precision="fp32")
    for _ in range(2):
        model = load_model(settings)
        assert_as_before_or_more_cautious(
            classify_recording(recording, model).ranking, SCORES[method]
        )
        save_model(model, folder)
    assert ("eventclip train SET" in caplog.text) == (method != "eventbind")


@pytest.mark.parametrize("method", LARGE)
def test_heads_that_are_too_large_to_keep_here_have_the_tensors_of_format_2(method, tmp_path):
    values = json.loads((FORMAT_2 / "blend/model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(values | {"head": LARGE[method]["head"]}))
    spec, text = read_manifest(tmp_path), torch.zeros(3, 32)
    modules = {"head": scorer_class(spec.head).untrained_head(text, 1.0, spec, spec.head)}
    modules |= {"safe": Safe(spec.head, text)} if method == "safe" else {}
    assert LARGE[method]["tensors"] == {
        f"{name}.safetensors": {key: list(x.shape) for key, x in module.state_dict().items()}
        for name, module in modules.items()
    }


def test_examples_that_release_0_2_stored_open_whole():
    (sample,) = find_dataset(FORMAT_2 / "taught", ()).samples
    chunks = list(sample.open().chunks())
    assert (sample.label, chunks[0].sensor) == ("ring", SMALL)
    assert rows(all_events(chunks)) == rows(shape_events(5000, 0, 0.45, 0))
