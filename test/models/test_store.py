import json
import shutil

import numpy as np
import pytest
import torch

from eventclip_ros.frames.view import View
from eventclip_ros.models import store
from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.store import load_model, save_model
from eventclip_ros.spec.framing import BINS
from eventclip_ros.spec.manifest import BACKBONE
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.support.errors import EventClipError, ModelError
from support.commands import eventclip, eventclip_json
from support.models import FIVE_LABELS, write_tiny_backbone

VIEW = View.whole("bins", np.random.default_rng(0).integers(100, 156, (BINS, 50, 60), np.uint8))


def load(folder, **settings):
    return load_model(RecognizerSettings(model=str(folder), **settings))


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")


@pytest.mark.slow
def test_a_packed_model_gives_the_same_answer_with_no_network_and_no_cache(
    face, tmp_path, no_network
):
    eventclip_json("pack", "--labels", FIVE_LABELS, "--out", tmp_path / "packed")
    moved = (tmp_path / "packed").rename(tmp_path / "on the robot")
    assert not any(file.is_symlink() or file.suffix in (".bin", ".pt") for file in moved.rglob("*"))
    offline = eventclip_json("classify", face, "--model", moved, env=no_network)
    assert offline["label"] == "human face"
    original = load("default", labels=FIVE_LABELS)
    backbones = Backbone(moved / BACKBONE, original.backbone.runtime), original.backbone
    features = [own.encode_frames(original.frames([VIEW])).embedding for own in backbones]
    texts = [own.encode_texts(["a walrus"]) for own in backbones]
    assert min(float(torch.cosine_similarity(*pair)) for pair in (features, texts)) > 0.999
    assert sum(file.stat().st_size for file in moved.rglob("*")) < 800e6
    shutil.rmtree(moved)


@pytest.mark.slow
def test_a_preset_with_no_network_soon_names_the_remedy(face, no_network):
    result = eventclip("classify", face, env=no_network, timeout=40)
    assert result.returncode == 2
    assert "eventclip pack" in result.stderr


def test_a_trained_head_keeps_its_labels_and_gains_others_by_text(trained):
    assert load(trained, labels="cat,Ring").spec.labels == ("bar", "post", "ring", "cat")


def edit(folder, change):
    values = json.loads((folder / "model.json").read_text())
    change(values)
    (folder / "model.json").write_text(json.dumps(values))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda values: values["labels"].reverse(), "other labels"),
        (lambda values: values["framing"].update(style="relief"), "other framing"),
        (lambda values: values.update(format_version=99), "format version 99"),
        (lambda values: values.pop("backbone"), "backbone"),
    ],
)
def test_a_description_that_does_not_fit_the_head_is_refused(copy, change, cause):
    edit(copy, change)
    with pytest.raises(ModelError, match=cause):
        load(copy)


def test_another_backbone_of_the_same_width_is_refused(copy, tmp_path):
    other = str(write_tiny_backbone(tmp_path / "other", seed=1))
    with pytest.raises(EventClipError, match="was made with"):
        load(copy, backbone=other)
    edit(copy, lambda values: values.update(backbone=other))
    with pytest.raises(ModelError, match="other weights"):
        load(copy)


def test_damaged_weights_fail_their_checksum(copy):
    with (copy / "head.safetensors").open("r+b") as file:
        file.seek(-3, 2)
        file.write(b"\x55")
    with pytest.raises(ModelError, match=r"head\.safetensors.*checksum"):
        load(copy)


def test_a_folder_keeps_its_own_reconstruction_when_the_shipped_one_changes(
    tiny_backbone, tmp_path, monkeypatch
):
    model = load("default", backbone=tiny_backbone, labels="a")
    save_model(model, tmp_path / "model")
    monkeypatch.setattr(store, "shipped_weights", None)
    assert np.array_equal(load(tmp_path / "model").frames([VIEW]), model.frames([VIEW]))


def test_an_interrupted_save_leaves_the_old_model_whole(copy, monkeypatch):
    def interrupt(_file):
        raise KeyboardInterrupt

    model = load(copy, labels="new")
    monkeypatch.setattr(store, "checksum", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save_model(model, copy)
    assert [entry.name for entry in copy.parent.iterdir()] == ["copy"]
    assert "new" not in load(copy).spec.labels


def test_a_model_replaces_only_a_model(copy):
    save_model(model := load(copy, labels="new"), copy)
    assert "new" in load(copy).spec.labels
    (copy / "notes.txt").write_text("mine")
    with pytest.raises(ModelError, match=r"notes\.txt"):
        save_model(model, copy)
    assert (copy / "notes.txt").read_text() == "mine"


def test_synonyms_and_descriptions_move_only_their_label(tiny_backbone):
    def text(**wordings):
        return load(
            "default", backbone=tiny_backbone, labels="Mug,cat", **wordings
        ).by_text.events.text.detach()

    for wordings in ({"synonyms": ["mug=coffee cup"]}, {"descriptions": ["mug=with a handle"]}):
        assert (text(**wordings) - text()).abs().amax(1).gt(1e-6).tolist() == [True, False]
