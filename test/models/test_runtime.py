"""Builds of torch and GPUs that differ from this machine's, by what their sources say of them."""

import threading
import types
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch

from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.runtime import int8
from eventclip_ros.models.runtime.cuda_graph import GraphedNetwork
from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.support.errors import ModelError

FRAMES = np.random.default_rng(0).integers(256, size=(2, 1, 64, 64), dtype=np.uint8)


def test_a_gpu_that_is_too_old_is_passed_over_by_auto_and_refused_by_name(monkeypatch, caplog):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert Runtime.choose().device.type == "cpu"
    assert "no kernel image" in caplog.text
    with pytest.raises(ModelError, match="no kernel image"):
        Runtime.choose("cuda")


def test_no_graph_is_replayed_while_another_is_captured(monkeypatch):
    log, threads = [], []

    def begin(*_, **__):
        for thread in threads:
            thread.start()
            thread.join(0.2)

    graph = types.SimpleNamespace(
        capture_begin=begin,
        capture_end=lambda: log.append("captured"),
        replay=lambda: log.append("replayed"),
    )
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: graph)
    for name in ("graph_pool_handle", "Stream", "stream", "current_stream"):
        monkeypatch.setattr(torch.cuda, name, mock.MagicMock())
    monkeypatch.setattr(torch.Tensor, "pin_memory", torch.Tensor.clone)
    old, new = (GraphedNetwork(torch.nn.Identity(), torch.device("cpu")) for _ in range(2))
    assert [old(torch.tensor([x])).item() for x in (1, 2, 3)] == [1, 2, 3]
    assert log == ["captured", "replayed", "replayed"]

    threads.append(threading.Thread(target=old, args=[torch.zeros(1)]))
    new(torch.zeros(1)), new(torch.zeros(1))
    threads[0].join()
    assert log[3:] == ["captured", "replayed", "replayed"]


@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_a_torch_without_the_private_operations_gives_the_same_features(
    layered_backbone, precision, monkeypatch, tmp_path
):
    exact = (
        Backbone(Path(layered_backbone), Runtime.choose("cpu", "fp32"))
        .encode_frames(FRAMES)
        .embedding.numpy()
    )
    monkeypatch.setenv("EVENTCLIP_CACHE", str(tmp_path))
    monkeypatch.setattr(torch.ops, "onednn", types.SimpleNamespace())
    monkeypatch.setattr(
        torch.ops, "mkldnn", types.SimpleNamespace(_is_mkldnn_bf16_supported=lambda: True)
    )
    backbone = Backbone(Path(layered_backbone), Runtime.choose("cpu", precision))
    assert np.allclose(backbone.encode_frames(FRAMES).embedding.numpy(), exact, atol=0.1)
    assert not any(isinstance(module, int8.Int8Linear) for module in backbone.tower.vit.modules())
