"""Windows that fill, evidence that adds up, and labels that end all the same."""

import numpy as np
import pytest
import torch

from eventclip_ros.events.events import Events
from eventclip_ros.frames.quality import judge
from eventclip_ros.frames.view import View
from eventclip_ros.models.features import Features
from eventclip_ros.pipeline.evidence import Evidence
from eventclip_ros.pipeline.sample import cut_sample
from eventclip_ros.pipeline.window import Window
from eventclip_ros.pipeline.windower import Windower
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.presets import PRESETS
from eventclip_ros.spec.settings import WindowerSettings
from support.events import (
    SMALL,
    chunks_of,
    flicker,
    in_order,
    random_events,
    shape_events,
    write_atis,
)

SPEC = PRESETS["default"]
RING = shape_events(24_000, 0, 3.0)


def ticks(events, **settings):
    end = Events.of([0], [0], [0], [5_000_000])
    stage = Windower(WindowerSettings(**settings), SPEC.framing)
    return list(stage.push(*chunks_of(Events.join([events, end]), SMALL)))


def spans_s(windows):
    return [(w.t_last_us - w.t_first_us) / 1e6 for w in windows]


def test_a_window_fills_for_the_models_time_unless_an_age_is_set():
    for settings, longest_s in (({}, 1.5), ({"max_age_s": 0.5}, 0.5)):
        windows = [tick.window for tick in ticks(RING, **settings) if tick.window]
        assert max(spans_s(windows)) == pytest.approx(longest_s, abs=0.01)


def test_a_whole_recording_is_cut_as_a_stream_is(tmp_path):
    windows = cut_sample(open_recording(write_atis(tmp_path / "a.bin", RING)), SPEC.framing).windows
    assert [np.ptp(events.t_us) / 1e6 for events in windows] == pytest.approx([1.5, 1.5], abs=0.01)


def test_the_scene_is_still_half_a_second_after_the_motion_though_windows_are_longer():
    moving_s = [tick.stamp_ns / 1e9 for tick in ticks(RING) if tick.scene == "moving"]
    assert 3.2 < moving_s[-1] < 3.51


@pytest.mark.parametrize("pause_us", [0, 700_000])
def test_a_window_does_not_mix_an_object_with_the_one_before(pause_us):
    start_us = 3_000_000 + pause_us
    other = shape_events(8000, 0, 1.0, start_us=start_us)
    other = Events.of(other.x // 2 + 16, other.y // 2 + 12, other.on, other.t_us)
    windows = [tick.window for tick in ticks(Events.join([RING, other])) if tick.window]
    late = [window for window in windows if window.t_last_us > start_us + 250_000]
    assert min(window.t_first_us for window in late) > start_us - 60_000
    assert late[0].scene != windows[0].scene == windows[28].scene


def added(*windows, history_s=None):
    """Each window is its start and end in seconds, its embedding, and its scene."""
    evidence, view = Evidence(SPEC, history_s), View.whole("bins", np.zeros((1, 1, 1), np.uint8))
    for start_s, end_s, embedding, scene in windows:
        first_us, last_us = round(1e6 * start_s), round(1e6 * end_s)
        window = Window(view, "", 0, 0, last_us - first_us, first_us, last_us, 0, "", scene)
        looks = evidence.add(window, Features.of(torch.tensor(embedding)))
    return looks.embedding


@pytest.mark.parametrize("rate_hz", [2, 10, 50])
def test_only_new_events_add_evidence_whatever_the_rate(rate_hz):
    def looks(seconds):
        ends_s = np.arange(1, seconds * rate_hz + 1) / rate_hz
        return len(added(*((max(t - 1.5, 0), t, [1.0, 0], 0) for t in ends_s)))

    assert [looks(seconds) for seconds in (1, 2, 3, 5, 30)] == [1, 1, 2, 3, 4]


def test_evidence_is_dropped_for_another_scene_or_another_look_of_things():
    first, similar = (0, 1, [1.0, 0], 0), (1, 2, [1.0, 0.1], 0)
    assert len(added(first, similar)) == 2
    assert added(first, (1, 2, [1.0, 0.1], 1)).tolist() == [pytest.approx([1, 0.1])]
    assert added(first, (1, 2, [0.0, 1], 0)).tolist() == [[0, 1]]
    assert len(added(first, similar, history_s=0.5)) == 1


@pytest.mark.parametrize("hz", [1, 3, 17, 200, 900])
def test_a_light_that_blinks_is_no_object_at_any_frequency(hz):
    lamp = flicker(hz, (20, 10, 24, 24), max(2 / hz, 0.1))
    assert judge(in_order(lamp, random_events(50, seconds=0.1)), 200) == "flicker"
