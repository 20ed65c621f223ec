"""What counts as a trained class is fitted against other things."""

import shutil

import pytest

from eventclip_ros.datasets.folders import NEGATIVES, find_dataset
from eventclip_ros.datasets.taught import in_takes, save_examples, write_example
from eventclip_ros.datasets.training_set import plan_teaching
from eventclip_ros.evaluation.folder import evaluate_folder
from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.classify import classify_recording
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.settings import RecognizerSettings, WindowerSettings
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.training.train import train_folder
from support.events import SMALL, chunks_of, shape_events


def ring(seed, width=1.0, seconds=1.0):
    events = shape_events(round(14_000 * seconds), 0, seconds, seed)
    return Events.of(32 + width * (events.x - 32.0), events.y, events.on, events.t_us)


@pytest.fixture
def teach(tiny_backbone, tmp_path):
    def store_and_train(by_text=("cat",), **takes):
        for label, events in takes.items():
            save_examples(
                chunks_of(events, SMALL), tmp_path / "set" / label, WindowerSettings(min_events=20)
            )
        recognizer = RecognizerSettings(backbone=tiny_backbone, style="grey-on-black")
        training_set = plan_teaching(tmp_path / "set", by_text)
        summary = train_folder(
            training_set, tmp_path / "m", recognizer, TrainSettings(method="discriminant")
        )
        return summary, load_model(RecognizerSettings(model=str(tmp_path / "m")))

    return store_and_train


def test_a_lookalike_is_claimed_until_it_is_shown_as_a_negative(teach, tmp_path):
    """Random weights take even another draw of the events for another thing, so all share one."""

    def label(model, width):
        write_example(Chunk.of(ring(0, width, 0.5), SMALL), file := tmp_path / "a.npz")
        return classify_recording(open_recording(file), model).label

    def said(model):
        return [label(model, 1.0), label(model, 0.98)]

    assert said(teach(hoop=ring(0, 1, 0.5))[1]) == ["hoop", "hoop"]
    assert said(teach(**{NEGATIVES: ring(0, 0.6, 0.5)})[1]) == ["hoop", "hoop"]
    summary, model = teach(**{NEGATIVES: ring(0, 0.98, 0.5)})
    assert label(model, 0.98) is None
    assert (summary["labels"], summary["others_claimed"]) == (["hoop", "cat"], 0.5)


def test_only_another_take_is_held_out(teach):
    summary = teach(hoop=ring(0, seconds=3), oval=ring(1, 0.6, 3))[0]
    assert summary["cross_validated_top1"] is summary["held_out_familiar"] is None
    assert summary["others_claimed"] == 0
    summary = teach(hoop=ring(2), oval=ring(3, 0.6))[0]
    assert summary["cross_validated_top1"] == summary["held_out_familiar"] == 1


def test_the_examples_of_a_take_are_joined_to_fill_a_window(tmp_path):
    save_examples(
        chunks_of(ring(0, seconds=2), SMALL), tmp_path / "hoop", WindowerSettings(min_events=20)
    )
    first, second = in_takes(find_dataset(tmp_path, ()).samples, 1.5)
    assert first.take == second.take != ""
    assert [len(list(sample.open().chunks())) for sample in (first, second)] == [3, 1]


def test_a_label_without_examples_is_gone_unless_it_was_given_as_text(teach, tmp_path):
    model = teach(hoop=ring(0), oval=ring(1, 0.6), cat=ring(2, 0.8))[1]
    assert model.spec.by_look_only == ("hoop", "oval")
    shutil.rmtree(tmp_path / "set/cat")
    for file in (tmp_path / "set/oval").iterdir():
        file.unlink()
    spec = teach()[1].spec
    assert (spec.trained_labels, spec.labels) == (("hoop",), ("hoop", "cat"))


def test_evaluating_on_the_training_data_says_so(trained, shapes, caplog):
    model = load_model(RecognizerSettings(model=str(trained)))
    counts = [
        evaluate_folder(find_dataset(shapes, (split,)), model).trained_on
        for split in ("train", "test")
    ]
    assert counts == [18, 0]
    assert caplog.text.count("was trained on 18 of these 18") == 1
