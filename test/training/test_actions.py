import logging
import math
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from eventclip_ros.cli.train import in_words
from eventclip_ros.datasets.descriptions import append_description, key_of
from eventclip_ros.datasets.folders import find_dataset
from eventclip_ros.events.events import Events
from eventclip_ros.events.slicing.by_time import slice_by_time
from eventclip_ros.frames.render import renderer_for
from eventclip_ros.models.action.eventbind import EventBind
from eventclip_ros.models.action.polarity import correlation_maps
from eventclip_ros.models.backbone.tower import trainable_vit
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.replay import Replay
from eventclip_ros.pipeline.windower import Windower
from eventclip_ros.recordings.recording import Recording
from eventclip_ros.spec.framing import Clip, Framing
from eventclip_ros.spec.heads import ActionSpec
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.settings import RecognizerSettings, WindowerSettings
from eventclip_ros.support.errors import SettingError
from eventclip_ros.training.engine.ridge import Ridge
from eventclip_ros.training.methods.action_losses import alignment_loss, contrastive_loss
from eventclip_ros.training.methods.catcher import Catcher
from support.events import (
    SMALL,
    all_events,
    chunks_of,
    in_order,
    moved,
    random_events,
    shape_events,
    write_atis,
)
from support.gestures import DIRECTIONS, sweep
from support.training import top1_on, train


def test_the_maps_of_an_edge_that_moves_one_pixel():
    on, off = [[1, 0, 0], [0, 1, 0]], [[0, 0, 0], [0.5, 0, 0]]
    maps = correlation_maps(torch.tensor([on, off]).transpose(0, 1)[:, :, None])[:, :, 0]
    assert maps[0].tolist() == [[0, 0, 0], [0, 0, 0], [1, 0, 0]]
    assert maps[1].tolist() == [[-1, 1, 0], [0.5, 0, 0], [-0.5, 1, 0]]


def test_the_router_starts_as_the_mean_and_weights_by_a_softmax():
    maps, plain = torch.tensor([3.0, 6, 12]).view(1, 1, 3, 1, 1), torch.zeros(1, 1, 1, 1, 1)
    router = Catcher(1, "router")
    assert [float(c(maps, plain).detach()) for c in (Catcher(1, "add"), router)] == pytest.approx(
        [7, 7]
    )
    router.router.bias.data = torch.tensor([4.0, 1, 1]).log()
    assert float(router(maps, plain).detach()) == pytest.approx(5)


def test_the_alignment_loss_is_between_class_centres_not_samples():
    visual = torch.tensor([[2.0, 0], [0, 1], [1, 0]])
    textual = torch.tensor([[0.0, 1], [3, 0], [0, 1]])
    # Class 0 has the same centre in both. Class 2's lie at (1, 0) and (0, 1).
    assert alignment_loss(visual, textual, torch.tensor([0, 0, 2])) == pytest.approx((0 + 2) / 2)


def test_clips_of_one_class_are_no_negatives():
    logits, targets = torch.tensor([[3.0, 1], [3, 1], [1, 3]]).log(), torch.tensor([0, 0, 1])
    expected = (math.log(4 / 3) + (math.log(7 / 6) + math.log(5 / 3)) / 2) / 2
    assert contrastive_loss(logits, targets) == pytest.approx(expected)


@pytest.mark.parametrize("layers", [1, 2])
def test_a_prediction_depends_on_the_order_of_its_frames_but_not_on_its_batch(
    layered_backbone, layers
):
    torch.manual_seed(0)
    vit = trainable_vit(Path(layered_backbone))
    encoder = EventBind(
        vit.shape, Clip(span_s=1), ActionSpec(method="eventbind", labels=1, layers=layers)
    ).eval()
    for parameter in encoder.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    tokens, motion = torch.randn(5, 4, 2, 17, 64), torch.randn(5, 4, 80)
    alone = encoder(vit, tokens[2:3], motion[2:3])
    assert torch.allclose(encoder(vit, tokens, motion)[2], alone, atol=1e-4)
    assert not torch.allclose(
        encoder(vit, tokens, None), encoder(vit, tokens.flip(1), None), atol=1e-3
    )


@pytest.fixture(scope="module")
def model(action_model):
    return load_model(RecognizerSettings(model=str(action_model)))


def confidences(model, events):
    (view,) = renderer_for(model.spec.framing).views(events, SMALL)
    return dict(zip(model.spec.labels, model.confidences(model.features([view])), strict=True))


def test_directions_are_learnt_and_reversed_time_gives_the_opposite(model, sweeps):
    assert top1_on(sweeps, model) == 1
    for label, opposite in zip(DIRECTIONS, ("right", "left", "down", "up"), strict=True):
        e = all_events(sweep(label, 999))
        scores = confidences(model, Events.of(e.x[::-1], e.y[::-1], 1 - e.on[::-1], -e.t_us[::-1]))
        assert max(scores, key=scores.get) == opposite


@pytest.mark.parametrize("events", [Events.empty(), random_events(3000), shape_events(20_000)])
def test_no_gesture_is_unknown(model, events):
    assert max(confidences(model, events).values()) < 0.5


def test_an_action_model_refuses_labels_that_it_was_not_taught(action_model):
    with pytest.raises(SettingError, match="not cat"):
        RecognizerSettings(model=str(action_model), labels="left,cat").model_spec()


@pytest.mark.parametrize("options", [{}, {"fusion": "concatenate", "layers": 2, "look": "stacked"}])
@pytest.mark.slow
def test_poker_saves_the_base_branch_alone(
    sweeps, layered_backbone, action_model, tmp_path, caplog, options
):
    for sample in find_dataset(sweeps, ("train",)).samples[1:]:
        append_description(
            tmp_path / "d", {"recording": key_of(sample), "description": f"it goes {sample.label}"}
        )
    with caplog.at_level(logging.WARNING):
        summary, model = train(
            sweeps,
            tmp_path / "m",
            {"backbone": layered_backbone},
            method="poker",
            motions=tmp_path / "d",
            epochs=40,
            **options,
        )
    assert "1 of 32 recordings have no description" in caplog.text
    assert summary["described"] == 31
    assert top1_on(sweeps, model) > 0.9
    assert sorted(model.parts) == ["action.safetensors", "judge.safetensors", "tower.safetensors"]
    own, base = (
        set(safetensors.torch.load_file(f / "action.safetensors"))
        for f in (tmp_path / "m", action_model)
    )

    def layers(names):
        return {name.split(".")[1] for name in names if name.startswith("across.")}

    assert {name for name in own if not name.startswith("across.1.")} == base
    assert len(layers(own)) == options.get("layers", 1)


@pytest.mark.parametrize("rate_hz", [1, 10, 37])
def test_a_live_clip_of_format_2_spans_the_models_time_at_any_rate(rate_hz):
    framing = Framing(clip=Clip(span_s=0.8), denoise=False)
    events = shape_events(16_000, seconds=2.0)
    windower = Windower(WindowerSettings(rate_hz=rate_hz), framing)
    ticks = [
        tick
        for chunk in chunks_of(events, SMALL, range(500, 16_000, 500))
        for tick in windower.push(chunk)
    ]
    window = ticks[-1].window
    inside = events[(events.t_us >= window.t_first_us) & (events.t_us < window.t_last_us)]
    assert window.t_last_us - window.t_first_us == 800_000
    assert window.events == pytest.approx(len(inside), abs=2)
    assert window.view.planes[:, -2:].sum() / 16 == pytest.approx(len(inside), rel=0.02)


def test_a_long_recording_gives_whole_clips_and_a_short_one_what_it_has():
    events = random_events(10_000, seconds=3.3)
    parts = [chunk.events for chunk in chunks_of(events, SMALL, [10, 4000])]
    lengths_us = [np.ptp(clip.t_us) for clip in slice_by_time(parts, span_us=10**6, most=9)]
    assert lengths_us == pytest.approx([10**6] * 3, rel=0.01)
    assert len(slice_by_time(parts, span_us=10**7, most=9)[0]) == 10_000


def test_leaving_a_group_out_in_closed_form_is_fitting_without_it():
    torch.manual_seed(0)
    rows, targets, groups = torch.randn(30, 4), torch.randn(30, 2), torch.arange(30) % 6
    ridge = Ridge([rows], targets, 0.5, 0.5, standardise=False)
    kernel, rest = ridge.probe.likeness(rows), groups != 2
    weights = torch.linalg.solve(kernel[rest][:, rest] + 0.5 * torch.eye(25), targets[rest])
    assert torch.allclose(
        ridge.left_out(groups)[~rest], kernel[~rest][:, rest] @ weights, atol=0.05
    )


def test_an_action_is_found_in_time_and_its_actor_beside_a_lamp_and_a_bystander():
    sensor, framing = Sensor(240, 180), Framing(clip=Clip(span_s=3, cut="actor"), denoise=False)
    lamp = moved(shape_events(90_000, 2, seconds=6), 0, 100)
    actor = moved(shape_events(30_000, 0, seconds=1.2, start_us=3_000_000), 150, 40)
    bystander = moved(shape_events(6000, 1, seconds=1.2, start_us=3_000_000), 40, 10)
    (chunk,) = chunks_of(in_order(lamp, actor, bystander), sensor)
    ticks = [tick for tick in Windower(WindowerSettings(), framing).push(chunk) if tick.window]
    (tick,) = (
        tick for tick in ticks if tick.window.events > 20_000 and tick.window.t_last_us > 4e6
    )
    assert (tick.window.t_first_us, tick.window.t_last_us) == pytest.approx((3e6, 4.2e6), abs=1.1e5)
    assert tick.stamp_ns / 1e9 <= 4.2 + 0.45
    assert tick.window.view.region == pytest.approx((160, 42, 44, 44), abs=8)


def test_each_gesture_of_a_stream_is_named_once_soon_after_its_end_and_a_pause_is_not(model):
    takes = [
        all_events(sweep(label, 500 + n)).shifted(7_000_000 * n)
        for n, label in enumerate(DIRECTIONS)
    ]
    chunks = chunks_of(in_order(*takes, random_events(9000, seconds=23)), SMALL)
    list(replay := Replay(Recording(None, "test", lambda: iter(chunks)), model, RobotSettings()))
    named = [span for span in replay.spans if span.label]
    assert [span.label for span in named] == list(DIRECTIONS)
    assert all(0.7 < span.start_s - 7 * n <= 0.8 + 0.5 for n, span in enumerate(named))
    assert "stale" not in {span.state for span in replay.spans}


@pytest.mark.slow
def test_a_result_near_chance_is_called_so(layered_backbone, tmp_path):
    for seed in range(24):
        write_atis(
            tmp_path / "set" / "abcd"[seed % 4] / f"{seed}.bin", all_events(sweep("up", seed))
        )
    summary, _ = train(
        tmp_path / "set",
        tmp_path / "m",
        {"backbone": layered_backbone},
        method="eventbind",
        epochs=1,
    )
    assert "near chance" in in_words(summary)
