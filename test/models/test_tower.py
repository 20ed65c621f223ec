import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import open_clip
import pytest
import safetensors.torch
import torch

from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.backbone.tower import trainable_vit
from eventclip_ros.models.export import export_encoder
from eventclip_ros.models.runtime import int8
from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.models.store import load_model, save_model
from eventclip_ros.pipeline.classify import classify_recording
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.support.errors import ModelError
from support.events import shape_events, write_atis
from support.models import HAS_VNNI

FRAMES = np.random.default_rng(0).integers(256, size=(2, 1, 64, 64), dtype=np.uint8)


def test_a_grey_frame_gives_the_features_of_its_three_channels(layered_backbone):
    backbone = Backbone(Path(layered_backbone), Runtime.choose("cpu", "fp32"))
    in_colour = backbone.encode_frames(FRAMES.repeat(3, 1)).embedding.numpy()
    assert np.allclose(backbone.encode_frames(FRAMES).embedding.numpy(), in_colour, atol=1e-4)


def test_a_tower_that_is_no_plain_vit_runs_but_cannot_be_tuned(layered_backbone, tmp_path):
    config = json.loads(Path(layered_backbone, "open_clip_config.json").read_text())
    config["model_cfg"]["vision_cfg"]["ls_init_value"] = 0.1
    (tmp_path / "open_clip_config.json").write_text(json.dumps(config))
    clip = open_clip.CLIP(**config["model_cfg"]).eval()
    safetensors.torch.save_file(clip.state_dict(), tmp_path / "open_clip_model.safetensors")
    mean, std = (
        torch.tensor(x).view(3, 1, 1)
        for x in (open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD)
    )
    expected = clip.encode_image((torch.tensor(FRAMES) / 255 - mean) / std).detach()
    features = (
        Backbone(tmp_path, Runtime.choose("cpu", "fp32")).encode_frames(FRAMES).embedding.numpy()
    )
    assert np.allclose(features, expected, atol=1e-4)
    with pytest.raises(ModelError, match="plain ViT"):
        trainable_vit(tmp_path)


def test_int8_is_left_out_where_the_processor_spoils_it(layered_backbone, monkeypatch):
    vit, forward = trainable_vit(Path(layered_backbone)), int8.Int8Linear.forward
    assert int8.keeps_features(vit, int8.probe_frames(64)) or not HAS_VNNI
    monkeypatch.setattr(
        int8.Int8Linear, "forward", lambda self, x: forward(self, x).clamp(-0.1, 0.1)
    )
    before = vit(torch.tensor(FRAMES))
    assert not int8.keeps_features(vit, int8.probe_frames(64))
    assert vit(torch.tensor(FRAMES)).equal(before)


@pytest.mark.skipif(not HAS_VNNI, reason="needs a processor with VNNI")
def test_int8_is_used_and_keeps_the_features(layered_backbone):
    exact, rounded = (
        Backbone(Path(layered_backbone), Runtime.choose("cpu", precision))
        .encode_frames(FRAMES)
        .embedding.numpy()
        for precision in ("fp32", "int8")
    )
    assert 1e-4 < np.abs(rounded - exact).max() < 0.1


def test_tuned_weights_that_the_tower_has_no_place_for_are_refused(layered_backbone):
    weights = safetensors.torch.save({"layers.0.renamed.weight": torch.zeros(1)})
    with pytest.raises(ModelError, match="renamed"):
        Backbone(Path(layered_backbone), Runtime.choose("cpu", "fp32")).tuned(weights)


def test_the_exported_encoder_gives_the_same_features(layered_backbone, tmp_path):
    model = load_model(RecognizerSettings(backbone=layered_backbone, precision="fp32"))
    export_encoder(model, tmp_path / "encoder.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "encoder.onnx")
    (features,) = session.run(["features"], {"frame": FRAMES[:1].repeat(3, 1).astype(np.float32)})
    assert np.allclose(
        features, model.backbone.encode_frames(FRAMES[:1]).embedding.numpy(), atol=1e-3
    )


@pytest.mark.slow
def test_a_packed_model_starts_on_an_empty_cache_without_open_clip(
    layered_backbone, tmp_path, monkeypatch
):
    save_model(load_model(RecognizerSettings(backbone=layered_backbone)), tmp_path / "m", pack=True)
    monkeypatch.setenv("EVENTCLIP_CACHE", str(tmp_path / "empty"))
    program = (
        "import sys; from eventclip_ros.models.store import RecognizerSettings, load_model;"
        "load_model(RecognizerSettings(model=sys.argv[1])).warm_up(rgb=True);"
        "print({'open_clip', 'timm', 'transformers', 'torchvision'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path / "m"]) == b"set()\n"


@pytest.mark.parametrize(("certain", "windows"), [(0.0, 1), (0.9999999, 4)])
def test_a_recording_gets_no_more_windows_once_its_answer_is_certain(
    tiny_backbone, tmp_path, monkeypatch, certain, windows
):
    model = load_model(RecognizerSettings(backbone=tiny_backbone, style="relief"))
    model, encoded = model.remade(model.spec.changed(certain=certain)), []
    features = model.features
    monkeypatch.setattr(model, "features", lambda w, cache: encoded.extend(w) or features(w))
    classify_recording(open_recording(write_atis(tmp_path / "a.bin", shape_events(60_000))), model)
    assert len(encoded) == windows
