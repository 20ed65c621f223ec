import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventclip_ros.events.events import Events
from eventclip_ros.frames.relief import render_relief
from eventclip_ros.spec.sensor import Sensor
from support.events import HD, random_events


def plain_relief(events, size):
    x, y, width, height = events.box()
    side = max(width, height)
    net = np.zeros((side, side))
    where = events.y - y + (side - height) // 2, events.x - x + (side - width) // 2
    np.add.at(net, where, 2.0 * events.on - 1)
    cells = min(side, size)
    pool = np.arange(cells)[:, None] == np.arange(side) * cells // side
    distance = np.arange(cells) - ((np.arange(size)[:, None] + 0.5) * cells / size - 0.5)
    blur = np.exp(-0.5 * (distance / 0.7) ** 2) @ (pool / pool.sum(1, keepdims=True))
    return blur @ net @ blur.T


@given(st.integers(20, 700), st.integers(20, 500), st.integers(2000, 9000))
def test_the_frame_equals_plain_numpy_up_to_its_contrast(width, height, count):
    events = random_events(count, Sensor(width, height), seed=count)
    frame, plain = render_relief(events, 96)[0] - 128.0, plain_relief(events, 96)
    unclipped = np.abs(frame) < 126
    gain = np.abs(frame[unclipped]).sum() / np.abs(plain[unclipped]).sum()
    assert np.abs(frame - (gain * plain).clip(-128, 127)).max() < 2
    assert 0.9 < unclipped.mean() < 1


@pytest.mark.parametrize("count", [0, 1, 3000])
def test_sparse_hd_windows_survive(count):
    frame = render_relief(random_events(count, HD), 224)
    assert frame.shape == (1, 224, 224)
    assert (np.abs(frame - 128.0).max() > 100) == (count > 0)


def test_nothing_is_cropped_from_the_sides_of_a_wide_sensor():
    sides = Events.of([0, 1279] * 720, np.repeat(range(720), 2), [1, 0] * 720, range(1440))
    frame = render_relief(sides, 224)[0]
    assert frame[112, 0] > 230
    assert frame[112, -1] < 25
