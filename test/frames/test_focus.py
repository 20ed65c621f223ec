import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventclip_ros.events.events import Events
from eventclip_ros.frames.bins import render_bins
from eventclip_ros.frames.focus import focus, tightened
from eventclip_ros.frames.quality import judge
from eventclip_ros.spec.framing import BINS
from eventclip_ros.spec.sensor import Box, Sensor
from support.events import HD, flicker, hot_pixel, in_order, moved, random_events, shape_events


@given(st.integers(0, 3000), st.integers(1, 300), st.integers(1, 200), st.integers(0, 40))
def test_time_bins_equal_plain_numpy(count, width, height, left):
    events, box = random_events(count, Sensor(320, 200), seed=count), Box(left, 0, width, height)
    planes = render_bins(events, box, 64)
    net = np.zeros((BINS, 200, 400))
    part = np.searchsorted(np.arange(1, BINS + 1) * count // BINS, np.arange(count), "right")
    np.add.at(net, (part, events.y, events.x), 2.0 * events.on - 1)
    down, across = (
        np.arange(n)[:, None] == np.arange(s) * n // s
        for n, s in zip(planes.shape[1:], (height, width), strict=True)
    )
    mean = (
        down
        @ net[:, :height, left : left + width]
        @ across.T
        / np.outer(down.sum(1), across.sum(1))
    )
    assert max(planes.shape[1:]) == min(max(width, height), 64)
    assert np.abs(planes - (128 + 16 * mean).clip(1, 255)).max() <= 0.501


@pytest.mark.parametrize("noise", [0, 3000, 300_000])
def test_a_small_object_at_the_side_of_a_noisy_hd_sensor_is_found_whole(noise):
    ring = moved(shape_events(9000), 1200, 20)
    events = in_order(ring, random_events(noise, HD), hot_pixel(5000, 9, 700))
    box = focus(events)[1]
    assert max(box[2:]) <= 96
    assert len(ring.cropped(box)) > 0.99 * len(ring)


def test_two_objects_far_apart_are_both_kept():
    both = in_order(shape_events(9000), moved(shape_events(3000, seed=1), 1200, 600))
    assert len(both.cropped(focus(both)[1])) > 0.98 * len(both)


def test_history_ends_where_the_scene_changed():
    before, after = shape_events(8000), moved(shape_events(8000, start_us=10**6), 200, 0)
    assert focus(Events.join([before, after]))[0].t_us[0] >= 10**6
    assert len(focus(before)[0]) == len(before)


@pytest.mark.parametrize("count", [0, 1, 3000])
def test_sparse_hd_windows_keep_their_events(count):
    events, box = focus(random_events(count, HD))
    assert len(events) == count
    assert (render_bins(events, box, 224) != 128).any() == (count > 0)


@pytest.mark.parametrize(
    ("events", "scene"),
    [
        (shape_events(3000), "moving"),
        (shape_events(100), "still"),
        (random_events(400_000, HD), "still"),
        (in_order(flicker(100, (0, 0, 20, 20)), random_events(999)), "flicker"),
        (in_order(flicker(60, (0, 0, 20, 20)), random_events(999)), "flicker"),
    ],
)
def test_only_a_scene_is_judged_moving(events, scene):
    assert judge(events, 200) == scene


def test_a_region_that_was_zoomed_to_loses_its_empty_margin():
    patch = moved(random_events(30_000, Sensor(128, 90)), 501, 307)
    events, coarse = focus(in_order(patch, random_events(3000, HD)))
    assert coarse.width > 136
    assert np.allclose(tightened(events, coarse), (501, 307, 128, 90), atol=5)
