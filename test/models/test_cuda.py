"""These need a GPU."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from eventclip_ros.frames.view import View
from eventclip_ros.models.runtime import cuda_graph
from eventclip_ros.models.store import load_model
from eventclip_ros.spec.framing import BINS
from eventclip_ros.spec.settings import RecognizerSettings

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

RANDOM = np.random.default_rng(0)
SHAPES = ((64, 64), (20, 30), (50, 64), (17, 31))
VIEWS = [
    View.whole("bins", RANDOM.choice(np.uint8([112, 128, 128, 144]), (BINS, *shape)))
    for shape in SHAPES * 4
]


def embeddings(model):
    return torch.cat([model.features([view]).embedding for view in VIEWS])


def test_graphs_of_several_shapes_give_the_eager_features(layered_backbone, monkeypatch):
    settings = RecognizerSettings(backbone=layered_backbone, device="cuda")
    graphed = embeddings(load_model(settings))
    monkeypatch.setattr(cuda_graph, "GraphedNetwork", cuda_graph.eagerly)
    assert graphed.equal(embeddings(load_model(settings)))
    exact = embeddings(load_model(settings.changed(device="cpu", precision="fp32")))
    assert torch.cosine_similarity(graphed, exact).min() > 0.999


def test_a_model_runs_on_while_others_load_and_capture(layered_backbone):
    settings = RecognizerSettings(backbone=layered_backbone, device="cuda")
    expected = embeddings(running := load_model(settings))
    with ThreadPoolExecutor(1) as loader:
        others = [loader.submit(lambda: embeddings(load_model(settings))) for _ in range(4)]
        while not others[-1].done():
            assert embeddings(running).equal(expected)
    assert all(other.result().equal(expected) for other in others)
