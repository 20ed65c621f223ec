import os
import subprocess
import sys
import time

import pytest
import safetensors.torch
import torch

from eventclip_ros.models.store import load_model
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.support.errors import ModelError
from eventclip_ros.training import train as training
from eventclip_ros.training.engine.loop import batches, optimise
from eventclip_ros.training.engine.run import Run
from support.commands import EVENTCLIP, eventclip
from support.training import top1_on, train

pytestmark = pytest.mark.slow


def options(shapes, backbone, out, method, epochs):
    given = ["train", shapes, "--backbone", backbone, "--style", "grey-on-black", "--out", out]
    return [*map(str, given), "--method", method, "--epochs", str(epochs), "--views", "1"]


def test_a_run_that_is_killed_and_resumed_ends_with_the_same_weights(
    shapes, layered_backbone, tmp_path, monkeypatch
):
    monkeypatch.setenv("EVENTCLIP_CACHE", str(tmp_path / "cache"))
    runs = tmp_path / "cache/runs"
    whole, resumed = (options(shapes, layered_backbone, tmp_path / n, "finetune", 60) for n in "ab")
    assert eventclip(*whole).returncode == 0
    before = set(runs.glob("*/*.safetensors"))
    with subprocess.Popen([*EVENTCLIP, *resumed, "--save-every-s", "0.1"]) as process:
        while process.poll() is None and not set(runs.glob("*/*.safetensors")) - before:
            time.sleep(0.01)
        process.kill()
    assert not (tmp_path / "b").exists()
    assert "resuming after step" in eventclip(*resumed).stderr
    for name in ("tower.safetensors", "head.safetensors"):
        first, second = (safetensors.torch.load_file(tmp_path / n / name) for n in "ab")
        assert all(first[key].equal(second[key]) for key in first)
    assert set(runs.glob("*/*.safetensors")) == before


@pytest.mark.parametrize("stop", [1, 4, 8])
def test_dropout_running_statistics_and_the_optimiser_all_resume(stop, tmp_path):
    def weights(run, stop=None):
        torch.manual_seed(0)
        layers = (torch.nn.Conv2d(2, 4, 2), torch.nn.BatchNorm2d(4), torch.nn.Dropout())
        module, data = torch.nn.Sequential(*layers), torch.randn(10, 2, 3, 3)
        module.to(memory_format=torch.channels_last)
        batch_at = batches(run, "test", torch.arange(10), 4)

        def loss_at(step):
            if step == stop:
                raise KeyboardInterrupt
            return (module(data[batch_at(step)]) - 1).square().mean()

        optimise(
            run, "test", module, [torch.optim.AdamW(module.parameters(), fused=True)], loss_at, 9
        )
        return module.state_dict()

    saving = Run(folder=tmp_path, save_every_s=0)
    with pytest.raises(KeyboardInterrupt):
        weights(saving, stop)
    torch.testing.assert_close(weights(saving), weights(Run()), rtol=0, atol=0)


def test_two_processes_under_torchrun_train_one_model(shapes, layered_backbone, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", str(20_000 + os.getpid() % 9000)]
    arguments = [
        *options(shapes, layered_backbone, tmp_path / "m", "ensemble", 20),
        "--cnn",
        "test_resnet",
    ]
    result = subprocess.run(
        [*torchrun, "-m", "eventclip_ros", *arguments],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Wrote") == 1
    assert top1_on(shapes, load_model(RecognizerSettings(model=str(tmp_path / "m")))) == 1


@pytest.mark.parametrize("meanwhile", ["a stray file", "another run"])
def test_a_model_that_is_refused_at_the_very_end_is_kept(
    shapes, tiny_backbone, tmp_path, monkeypatch, meanwhile
):
    out, train_model = tmp_path / "model", training.train_model
    recognizer = {"backbone": tiny_backbone, "style": "grey-on-black"}

    def interfere(job):
        monkeypatch.undo()
        if meanwhile == "another run":
            train(shapes, out, recognizer, method="discriminant")
        else:
            out.mkdir()
            (out / "notes.txt").touch()
        assert job.run.folder.exists()
        return train_model(job)

    monkeypatch.setattr(training, "train_model", interfere)
    with pytest.raises(ModelError, match="is kept in") as refusal:
        train(shapes, out, recognizer, method="discriminant")
    (kept,) = tmp_path.glob("model-*")
    assert str(kept) in str(refusal.value)
    assert top1_on(shapes, load_model(RecognizerSettings(model=str(kept)))) == 1
    assert any(out.iterdir())
