import numpy as np
import pytest
import torch

from eventclip_ros.frames.view import View
from eventclip_ros.models.features import Features
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.recognizer import Recognizer
from eventclip_ros.pipeline.window import Window
from eventclip_ros.spec.settings import RecognizerSettings


@pytest.fixture(scope="module")
def model(tiny_backbone):
    return load_model(RecognizerSettings(backbone=tiny_backbone, labels="a,b,c", style="relief"))


def last_ranking(model, *windows):
    """Each window is its seed, its time in ms and its epoch."""
    stage = Recognizer(model, history_s=0.25)
    for seed, t_ms, epoch in windows:
        planes = np.full((1, 64, 64), 60 * seed, np.uint8)
        scores = stage.recognize(
            Window(
                View.whole("frame", planes),
                model.spec.framing.hash,
                epoch,
                0,
                1,
                0,
                t_ms * 1000,
                0,
                "",
            )
        )
    return scores.ranking


def test_recent_windows_count_but_old_ones_and_other_epochs_do_not(model):
    alone = last_ranking(model, (1, 300, 0))
    assert last_ranking(model, (4, 200, 0), (1, 300, 0)) != alone
    assert last_ranking(model, (4, 0, 0), (1, 300, 0)) == alone
    assert last_ranking(model, (4, 200, 7), (1, 300, 0)) == alone


def test_a_window_for_another_model_is_dropped(model):
    window = Window(model.encoder.blank(), "other", 0, 0, 1, 0, 0, 0, "")
    assert Recognizer(model, history_s=0).recognize(window) is None


def test_several_objects_are_scored_as_each_would_be_alone(model):
    features = Features.of(torch.randn(3, 2, 32, generator=torch.Generator().manual_seed(0)))
    together = model.scorer.confidences(features, features[[2, 1, 0]])
    alone = [model.confidences(features[i], features[2 - i]) for i in range(3)]
    assert np.allclose(together, alone, rtol=1e-3)
