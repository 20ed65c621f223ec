"""Fine-tuning, ensembles and learning without labels."""

import csv
import re
import shutil
import sys
import types
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.torch
import torch
from onnx import helper, numpy_helper

from eventclip_ros.datasets.training_set import plan_training_set
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.frames.view import View
from eventclip_ros.models.backbone.tower import trainable_vit
from eventclip_ros.models.heads.scorers import HeadScorer
from eventclip_ros.pipeline.replay import Replay
from eventclip_ros.recordings.bags.writer import BagWriter
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.methods import METHODS, Method, imported
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.support.errors import ModelError, RecordingError, SettingError
from eventclip_ros.training.methods.self_train import select
from support.events import SMALL, chunks_of, shape_events, write_atis
from support.training import top1_on, train


@pytest.fixture
def layered(layered_backbone):
    return {"backbone": layered_backbone, "style": "grey-on-black"}


def best_in_a_stream(model, file):
    steps = Replay(open_recording(file), model, RobotSettings())
    return {step.scores.ranking[0][0] for step in steps if step.scores}


@pytest.mark.parametrize(
    ("options", "changed"),
    [
        ({"layers": 1}, {"layers.1", "pool"}),
        ({"layers": 9}, {"stem", "layers.0", "layers.1", "pool"}),
        ({"layers": 1, "lora": 4}, {"layers.1", "pool"}),
    ],
)
def test_finetuning_changes_the_layers_asked_for_and_no_others(
    shapes, layered, tmp_path, options, changed
):
    _, model = train(
        shapes, tmp_path / "m", layered, method="finetune", epochs=25, views=1, **options
    )
    before = trainable_vit(model.backbone.folder).state_dict()
    after = safetensors.torch.load_file(tmp_path / "m/tower.safetensors")
    differences = {name: x - before[name] for name, x in after.items() if not x.equal(before[name])}
    assert {
        ".".join(name.split(".")[: 1 + name.startswith("layers")]) for name in differences
    } == changed
    rank = torch.linalg.matrix_rank(differences["layers.1.mlp.up.weight"], rtol=1e-3)
    assert rank <= 4 if "lora" in options else rank > 4
    frame = np.random.default_rng(0).integers(256, size=(1, 1, 64, 64), dtype=np.uint8)
    assert not np.allclose(
        model.features([View.whole("frame", frame[0])]).embedding,
        model.backbone.encode_frames(frame).embedding.numpy(),
        atol=1e-3,
    )


@pytest.mark.slow
def test_a_cnn_learns_from_histograms_and_labels_a_stream(shapes, layered, tmp_path):
    summary, model = train(
        shapes, tmp_path / "m", layered, method="cnn", cnn="test_resnet", epochs=80
    )
    assert summary["partner_weight"] == 1
    assert top1_on(shapes, model) == 1
    assert best_in_a_stream(model, write_atis(tmp_path / "long.bin", shape_events(23_000, 2))) == {
        "post"
    }


def exported(file, weights):
    """A linear classifier of 8×8 histograms."""
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("MatMul", ["flat", "w"], ["y"]),
    ]
    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        for name, shape in (("x", [1, 2, 8, 8]), ("y", [1, weights.shape[1]]))
    )
    graph = helper.make_graph(
        nodes, "own", [x], [y], [numpy_helper.from_array(weights.astype("f4"), "w")]
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), file
    )
    return file


def test_a_users_own_model_gets_weight_only_if_it_helps(shapes, layered, tmp_path):
    always_wrong = np.zeros((128, 3))
    always_wrong[:, 0] = 1000
    partner = exported(tmp_path / "own.onnx", always_wrong)
    summary, model = train(shapes, tmp_path / "m", layered, method="ensemble", partner=partner)
    assert (summary["partner_weight"], summary["partner_alone_top1"]) == (0, pytest.approx(1 / 3))
    assert top1_on(shapes, model) == 1


def test_a_model_of_other_labels_or_no_model_at_all_is_refused(shapes, layered, tmp_path):
    with pytest.raises(ModelError, match=r"\[1, 5\], not \[1, 3\]"):
        train(
            shapes,
            tmp_path / "m",
            layered,
            method="ensemble",
            partner=exported(tmp_path / "a", np.ones((128, 5))),
        )
    torch.save({}, tmp_path / "pickle.pt")
    with pytest.raises(ModelError, match="no ONNX model"):
        train(shapes, tmp_path / "m", layered, method="ensemble", partner=tmp_path / "pickle.pt")


def test_pseudo_labels_need_agreement_and_confidence_and_a_place_among_the_best():
    first = torch.tensor([
        [0.9, 0.9, 0.9, 0.4],  # The versions disagree.
        [0.9, 0.9, 0.9, 0.55],  # One is unsure.
        [0.7, 0.7, 0.7, 0.7],  # Third of its class.
        [0.9, 0.8, 0.9, 0.9],
        [0.9, 0.9, 0.9, 0.9],
        [0.3, 0.2, 0.1, 0.3],
    ])  # fmt: skip
    chosen = select(torch.stack([first, 1 - first], 2), threshold=0.6, top_k=2)
    assert (chosen.rows.tolist(), chosen.targets.tolist()) == ([4, 3, 5], [0, 0, 1])
    assert chosen.confidences.tolist() == pytest.approx([0.9, 0.8, 0.7])


def test_one_shot_and_a_long_bag_give_marked_pseudo_labels_with_their_times(
    shapes, layered, tmp_path
):
    stream, names = Packetizer(start_ns=10**18), ("ring", "bar", "post")
    with BagWriter(tmp_path / "bag") as bag:
        for kind in range(3):
            for packet in stream.play(chunks_of(shape_events(30_000, kind, 2.0), SMALL)):
                bag.add_packet(packet)
    summary, model = train(
        shapes, tmp_path / "m", layered, method="self-train", shots=1, unlabelled=tmp_path / "bag"
    )
    rows = list(csv.DictReader((tmp_path / "m/pseudo_labels.csv").read_text().splitlines()))
    assert {row["source"] for row in rows} == {"model-labelled"}
    assert (summary["labelled"], summary["model_labelled"]) == (3, len(rows))
    from_bag = [row for row in rows if row["recording"] == "bag"]
    assert {row["label"] for row in from_bag} == set(names)
    assert all(row["label"] == names[int((float(row["start"]) + 0.25) / 2)] for row in from_bag)
    assert top1_on(shapes, model) == 1


@pytest.mark.slow
def test_real_weights_learn_from_a_flat_folder_without_vouching_for_unknown_things(
    data, face, tmp_path
):
    (tmp_path / "flat").mkdir()
    for label in ("background", "car"):
        for file in sorted((data / "ncars/train" / label).iterdir())[::25]:
            shutil.copy(file, tmp_path / "flat" / f"{label}-{file.name}")
    _, model = train(
        tmp_path / "flat",
        tmp_path / "m",
        {"model": "fast", "labels": "background,car"},
        method="self-train",
    )
    rows = list(csv.DictReader((tmp_path / "m/pseudo_labels.csv").read_text().splitlines()))
    assert np.mean([row["recording"].startswith(row["label"]) for row in rows]) >= 0.7
    assert not any(
        step.decision.label for step in Replay(open_recording(face), model, RobotSettings())
    )


def test_options_and_data_that_do_not_suit_the_method_are_refused(shapes):
    with pytest.raises(SettingError, match="--lora is for --method finetune"):
        TrainSettings.parse({"lora": 4})
    with pytest.raises(SettingError, match="only --method self-train"):
        TrainSettings.parse({"shots": 0})
    with pytest.raises(RecordingError, match="no recording without a label"):
        plan_training_set(shapes, (), TrainSettings(method="self-train"))
    with pytest.raises(SettingError, match="--labels"):
        plan_training_set(shapes / "train/bar", (), TrainSettings(method="self-train"))


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_each_registered_method_names_code_that_exists(method):
    assert callable(imported(method.trainer))
    assert issubclass(imported(method.scorer), HeadScorer)
    assert set(method.options) <= TrainSettings.model_fields.keys()


def test_the_manuals_new_method_takes_one_file_and_one_registration(
    shapes, layered, tmp_path, monkeypatch
):
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
    code, registration = re.findall(
        r"```python\n(.*?)```", page.partition("## Adding a method")[2], re.S
    )[:2]
    module = types.ModuleType("eventclip_ros.training.methods.nearest")
    exec(code, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(METHODS, *eval(f"{{{registration}}}", {"Method": Method}).popitem())
    summary, model = train(shapes, tmp_path / "m", layered, method="nearest")
    assert (summary["method"], top1_on(shapes, model)) == ("nearest", 1)
