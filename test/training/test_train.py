import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from eventclip_ros.datasets.folders import choose_shots, find_dataset
from eventclip_ros.evaluation.folder import evaluate_folder
from eventclip_ros.evaluation.metrics import summarise
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.scorers import AdapterScorer
from eventclip_ros.models.store import load_model, save_model
from eventclip_ros.spec.heads import AdapterSpec
from eventclip_ros.spec.presets import PRESETS
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.support.errors import RecordingError
from eventclip_ros.training.data.examples import Examples, load_examples
from eventclip_ros.training.engine.fitting import ADAPTERS
from eventclip_ros.training.engine.loop import warm_cosine
from eventclip_ros.training.engine.run import Run
from eventclip_ros.training.methods.adapters import train_on
from support.commands import eventclip, eventclip_json, refusal
from support.events import shape_events, write_atis


@pytest.fixture(scope="module")
def base(tiny_backbone):
    return load_model(
        RecognizerSettings(backbone=tiny_backbone, labels="bar,post,ring", style="relief")
    )


def clusters(shots, seed):
    """Features of three classes that the tiny model's text knows nothing of."""
    random = torch.Generator().manual_seed(seed)
    centres = torch.randn(3, 32, generator=torch.Generator().manual_seed(7))
    targets = torch.arange(3).repeat(shots)
    features = centres[targets, None, None] + 0.5 * torch.randn(
        3 * shots, 3, 2, 32, generator=random
    )
    return Examples(Features.of(features), torch.full((3 * shots, 3), 2), targets)


def top1(model, examples):
    best = [model.confidences(sample[0]).argmax() for sample in examples.features]
    return np.mean(np.array(best) == examples.targets.numpy())


@pytest.mark.parametrize("method", ADAPTERS)
def test_each_method_learns_what_the_text_does_not_know_and_survives_saving(base, method, tmp_path):
    model, choice, *_ = train_on(
        base, clusters(12, 0), method, Run(), 150 if method == "text" else 40
    )
    held_out = clusters(20, 1)
    assert top1(base, held_out) < 0.7
    assert top1(model, held_out) > 0.9
    assert choice.top1 > choice.zero_shot_top1

    save_model(model, tmp_path / "model")
    again, sample = (
        load_model(RecognizerSettings(model=str(tmp_path / "model"))),
        held_out.features[0, 0],
    )
    assert np.allclose(again.confidences(sample), model.confidences(sample))


def test_a_seed_fixes_the_weights(base):
    def weights(seed):
        head = train_on(base, clusters(1, 0), "joint", Run(seed), 5).model.head
        return torch.nn.utils.parameters_to_vector(head.parameters())

    assert torch.equal(weights(1), weights(1))
    assert not torch.equal(weights(1), weights(2))


def test_with_one_shot_nothing_is_held_out_but_the_shots_are_learnt(base):
    model, choice, *_ = train_on(base, clusters(1, 0), "blend", Run())
    assert choice.top1 is None
    assert top1(model, clusters(1, 0)) == 1


def test_labels_that_mean_nothing_get_no_confidence_from_cross_validation(base):
    examples = clusters(30, 0)
    shuffled = examples.targets[torch.randperm(90, generator=torch.Generator().manual_seed(0))]
    model = train_on(base, examples._replace(targets=shuffled), "discriminant", Run()).model
    assert np.mean([model.confidences(s[0]).max() for s in clusters(10, 1).features]) < 0.5


def random_head(method):
    torch.manual_seed(0)
    spec = AdapterSpec(method=method, adapter=method, labels=5, alpha=0.5)
    head = AdapterScorer.untrained_head(torch.randn(5, 32), 100.0, PRESETS["default"], spec)
    torch.nn.init.normal_(head.adapter.out.weight, std=0.1)
    return head.eval()


@given(st.integers(1, 10).flatmap(lambda count: st.permutations(range(count))), st.integers(0, 999))
def test_the_order_of_windows_means_nothing_to_the_visual_adapter(order, seed):
    head = random_head("visual")
    features = Features.of(
        torch.randn(1, len(order), 32, generator=torch.Generator().manual_seed(seed))
    )
    assert torch.allclose(head(features), head(features[:, order]), atol=1e-3)


def test_but_it_does_to_the_mlp_baseline():
    head, features = random_head("mlp"), Features.of(torch.randn(1, 4, 32))
    assert not torch.allclose(head(features), head(features[:, [3, 2, 1, 0]]), atol=1e-2)


def test_the_rate_warms_up_for_a_twentieth_then_falls_to_nothing():
    rates = [warm_cosine(step, 200) for step in range(200)]
    assert (rates[0], rates[9], rates[105]) == pytest.approx((0.1, 1, 0.5))
    assert rates[-1] < 1e-3


def test_augmented_views_differ_and_are_cached(base, shapes, monkeypatch):
    samples = find_dataset(shapes, ("train",)).samples[:2]
    features = load_examples(samples, base, 3).features.embedding
    assert len({tuple(view.flatten().tolist()) for view in features[0]}) == 4
    monkeypatch.setattr(base.backbone, "encode_frames", None)
    assert torch.equal(load_examples(samples, base, 3).features.embedding, features)


def test_empty_classes_and_too_few_shots_are_named(tmp_path):
    for name in ("cat/a.bin", "cat/b.bin", "dog/a.bin"):
        write_atis(tmp_path / name, shape_events(9))
    with pytest.raises(RecordingError, match=r"fewer than 2 recordings for dog \(1\)"):
        choose_shots(find_dataset(tmp_path, ()), 2, 0)
    (tmp_path / "emu").mkdir()
    assert "no recording for emu" in refusal("train", tmp_path, "--out", tmp_path / "out")


@pytest.mark.slow
def test_a_trained_model_names_its_labels_and_those_that_differ(trained, shapes, tmp_path):
    assert eventclip_json("evaluate", shapes, "--model", trained)["top1"] == 1
    for label in ("ring", "emu"):
        write_atis(tmp_path / "set" / label / "a.bin", shape_events(7000))
    log = eventclip("evaluate", tmp_path / "set", "--model", trained).stderr
    assert "counted as unknown: emu" in log
    assert "not in the data: bar, post" in log


@pytest.mark.slow
def test_real_weights_learn_names_that_say_nothing_and_still_read_other_labels(
    data, face, tmp_path
):
    for split, count in (("train", 12), ("test", 25)):
        for label, name in (("background", "kind A"), ("car", "kind B")):
            (tmp_path / split / name).mkdir(parents=True)
            for file in sorted((data / "ncars/test" / label).iterdir())[split == "test" :: 16][
                :count
            ]:
                (tmp_path / split / name / file.name).symlink_to(file)
    eventclip_json("train", tmp_path, "--views", 1, "--out", tmp_path / "model")
    model = load_model(RecognizerSettings(model=str(tmp_path / "model")))
    assert summarise(evaluate_folder(find_dataset(tmp_path, ("test",)), model))["top1"] >= 0.75
    answer = eventclip_json(
        "classify", face, "--model", tmp_path / "model", "--labels", "human face"
    )
    assert (answer["label"], set(answer["scores"])) == (
        "human face",
        {"kind A", "kind B", "human face"},
    )
