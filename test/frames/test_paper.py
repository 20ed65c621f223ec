import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventclip_ros.bench.paper_frames import paper_frame
from eventclip_ros.events.events import Events
from eventclip_ros.frames.render import renderer_for
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.sensor import Box, Sensor
from support.events import HD, all_events, random_events

STYLES = ["grey", "grey-on-black", "red-blue"]


def render(events, sensor, framing, box=None):
    return renderer_for(framing).views(events, sensor, box)[0].planes


def as_rgb(planes):
    return np.broadcast_to(planes, (3, *planes.shape[1:])).transpose(1, 2, 0)


@st.composite
def windows(draw):
    """Events that cluster somewhere on a sensor, perhaps with a hot pixel."""
    sensor = Sensor(draw(st.integers(8, 260)), draw(st.integers(8, 200)))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, spread, hot = (
        draw(st.integers(1, 30_000)),
        draw(st.floats(0.01, 0.5)),
        draw(st.floats(0, 0.2)),
    )
    x, y = (random.normal(random.uniform(0, s), spread * s, count).clip(0, s - 1) for s in sensor)
    x[: int(hot * count)], y[: int(hot * count)] = x[0], y[0]
    return Events.of(x, y, random.integers(0, 2, count), np.arange(count)), sensor


@pytest.mark.parametrize("style", STYLES)
@given(windows())
def test_frames_equal_the_plain_recipe_byte_for_byte(style, window):
    planes = render(*window, Framing(style=style))
    assert np.array_equal(as_rgb(planes), paper_frame(*window, style))


@pytest.mark.parametrize("style", STYLES)
def test_so_do_the_frames_of_a_real_recording(data, style):
    events = all_events(open_recording(data / "recordings/evt3_vga").chunks())[:70_000]
    planes = render(events, Sensor(640, 480), Framing(style=style))
    assert np.array_equal(as_rgb(planes), paper_frame(events, Sensor(640, 480), style))


def test_levels_are_the_papers():
    events = Events.of([0, 0, 15], [0, 0, 15], [1, 1, 0], [0, 1, 2])
    events = Events.join([events, Events.of([*range(16)] * 3, [3, 4, 5] * 16, [1] * 48, range(48))])
    planes = render(events, Sensor(16, 16), Framing(style="grey", size=16))[0]
    assert [planes[0, 0], planes[15, 15], planes[8, 8]] == [127, 159, 255]


def test_a_recordings_box_is_centred_not_each_windows():
    events = Events.of([0], [0], [1], [0])
    planes = render(events, Sensor(16, 16), Framing(style="grey", size=16), Box(0, 0, 4, 4))
    assert np.argwhere(planes[0] < 255).tolist() == [[6, 6]]


def test_a_sparse_hd_frame_is_not_erased_as_hot_pixels():
    assert render(random_events(3000, HD), HD, Framing(style="grey")).min() < 250
