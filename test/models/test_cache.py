"""Nothing in the cache is needed, whatever has become of it."""

import logging
import os
import resource
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch

from eventclip_ros.frames.view import View
from eventclip_ros.models.backbone import backbone
from eventclip_ros.models.backbone.download import CONFIG, backbone_folder
from eventclip_ros.models.feature_cache import cached_features
from eventclip_ros.models.features import Features
from eventclip_ros.models.store import load_model
from eventclip_ros.spec.presets import PRESETS
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.support import cache
from eventclip_ros.support.atomic import locked
from support.commands import eventclip
from support.files import cut_short

VIEW = View.whole("frame", np.random.default_rng(0).integers(256, size=(1, 64, 64), dtype=np.uint8))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENTCLIP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def confidences(tiny_backbone):
    settings = RecognizerSettings(
        backbone=tiny_backbone, style="relief", labels="a,b", precision="int8"
    )
    model = load_model(settings)
    return model.confidences(model.features([VIEW], cache=True)).tolist()


def warnings_in(caplog):
    return sum(
        "cache" in record.message for record in caplog.records if record.levelno == logging.WARNING
    )


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9999])
def test_files_that_were_cut_short_are_made_again(tiny_backbone, folder, caplog, share):
    expected = confidences(tiny_backbone)
    assert cut_short(folder, share) >= 3
    assert confidences(tiny_backbone) == pytest.approx(expected, rel=1e-4)
    assert warnings_in(caplog) == 1
    assert all(map(cache.is_whole, folder.glob("towers/*")))


def test_a_cache_that_cannot_be_written_is_done_without(tiny_backbone, folder, caplog):
    folder.touch()
    assert len(confidences(tiny_backbone)) == 2
    assert warnings_in(caplog) == 1


@pytest.mark.slow
def test_a_downloaded_backbone_outlives_its_folder_in_the_cache(folder):
    name = PRESETS["fast"].backbone
    config = (backbone_folder(name) / CONFIG).read_text()
    cut_short(folder, 0.5)
    assert (backbone_folder(name) / CONFIG).read_text() == config
    shutil.rmtree(folder)
    folder.touch()
    assert (backbone_folder(name) / CONFIG).read_text() == config


@pytest.mark.slow
def test_a_mirrors_timeout_of_decades_does_not_stop_a_download(folder, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    huggingface_hub.close_session()  # It is a new connection that overflows.
    assert (backbone_folder(PRESETS["fast"].backbone) / CONFIG).is_file()


@pytest.mark.slow
def test_a_full_disk_stops_pack_with_a_message_but_not_classify(trained, shapes, folder, tmp_path):
    def nearly_full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    result = eventclip(
        "classify", shapes / "test/ring/7.bin", "--model", trained, preexec_fn=nearly_full
    )
    assert result.stdout.startswith("ring")
    assert result.stderr.count("The cache") == 1
    result = eventclip(
        "pack", "--model", trained, "--out", tmp_path / "out", preexec_fn=nearly_full
    )
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert f"{tmp_path / 'out'} cannot be written" in result.stderr
    assert list(tmp_path.iterdir()) == [folder]


def test_features_of_other_code_are_not_reused(tiny_backbone, monkeypatch):
    def identity():
        return load_model(RecognizerSettings(backbone=tiny_backbone, labels="a")).encoder.identity

    before = identity()
    assert identity() == before
    monkeypatch.setattr(backbone, "code_hash", lambda *_: "edited")
    assert identity() != before


def test_the_hash_of_the_code_follows_its_source(tmp_path):
    (source := tmp_path / "frames.py").write_text("GAIN = 1")
    before = cache.code_hash.__wrapped__(str(tmp_path))
    source.write_text("GAIN = 2")
    assert cache.code_hash.__wrapped__(str(tmp_path)) != before


def test_the_oldest_features_go_at_the_size_limit(folder, monkeypatch):
    monkeypatch.setenv("EVENTCLIP_CACHE_GB", "0.001")
    asked = []

    def encode(texts):
        asked.extend(texts)
        return [Features.of(torch.ones(len(texts), 1000))]

    for n in range(300):
        cached_features("", [str(n)], str.encode, encode)
    assert (folder / "features.sqlite").stat().st_size < 250_000
    cached_features("", ["0", "299"], str.encode, encode)
    assert asked[300:] == ["0"]


def test_the_oldest_towers_and_runs_go_at_the_size_limit_unless_they_are_in_use(
    folder, monkeypatch
):
    monkeypatch.setenv("EVENTCLIP_CACHE_GB", "0.001")
    names = ("runs/busy/item", "runs/left/item", "towers/old", "towers/new")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(bytes(500_000))
    with locked(folder / "runs/busy"):
        for age, name in enumerate(names):
            os.utime(folder.joinpath(*Path(name).parts[:2]), (age, age))
        cache.trim_cache()
    assert [(folder / name).exists() for name in names] == [True, False, False, True]
