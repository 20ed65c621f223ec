import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventclip_ros.events.denoise import Denoiser
from eventclip_ros.events.events import Events
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.sensor import Sensor
from support.events import (
    HD,
    SMALL,
    all_events,
    chunks_of,
    flicker,
    hot_pixel,
    in_order,
    random_events,
    rows,
    shape_events,
)


def filtered(events, sensor=SMALL, cuts=(), support_us=30_000):
    denoiser = Denoiser(sensor, support_us=support_us)
    return Events.join(
        [denoiser.filter(c.events) for c in chunks_of(events, sensor, cuts)]
    ), denoiser.counts


@given(st.lists(st.integers(0, 6000), max_size=9), st.integers(0, 2**50))
def test_the_result_depends_neither_on_packets_nor_on_the_clocks_origin(cuts, origin_us):
    events = in_order(shape_events(3000), hot_pixel(2000, 5, 5), random_events(1000))
    assert rows(filtered(events.shifted(origin_us), cuts=cuts)[0]) == rows(
        filtered(events)[0].shifted(origin_us)
    )


def test_a_real_scene_stays_and_a_hot_pixel_with_nine_tenths_of_the_events_goes(face):
    scene = all_events(open_recording(face).chunks())
    kept, counts = filtered(
        in_order(scene, hot_pixel(9 * len(scene), 70, 80, 0.3)), Sensor(240, 180)
    )
    assert np.count_nonzero((kept.x == 70) & (kept.y == 80)) < 30
    assert len(kept) > 0.9 * len(scene)
    assert counts.hot_pixel_events > 8.99 * len(scene)


def test_a_masked_pixel_is_heard_again_in_time():
    later = Events.of([5, 6, 5], [5, 5, 5], [1, 1, 1], 20_000_000 + np.arange(3))
    assert rows(filtered(in_order(hot_pixel(99, 5, 5), later))[0])[-1] == rows(later)[-1]


def test_background_noise_goes_unless_the_filter_is_off():
    noise = random_events(90_000, HD)
    assert len(filtered(noise, HD)[0]) < 0.06 * len(noise)
    assert len(filtered(noise, HD, support_us=0)[0]) == len(noise)


@pytest.mark.parametrize("hz", [100, 120])
def test_a_flickering_lamp_goes_and_the_object_beside_it_stays(hz):
    shape = shape_events(20_000, kind=2)
    kept, counts = filtered(in_order(shape, lamp := flicker(hz, (0, 0, 16, 48))))
    assert counts.flicker_events > 0.9 * len(lamp)
    assert np.count_nonzero(kept.x > 20) > 0.9 * len(shape)


def plainly_filtered(events, support_us):
    """The rules, one event at a time, for less time than a mask lasts."""
    cells, hot, kept = {}, set(), []
    for x, y, on, t in rows(events):
        if (x, y) in hot:
            continue
        new = {"t": -(10**7), "rise": -(10**7), "pixel": None, "on": 0, "lead": 0, "periods": 0}
        cell = cells.setdefault((x // 4, y // 4), new)
        leader = cell["leader"] = cell["leader"] if cell["lead"] else (x, y)
        cell["lead"] += 1 if leader == (x, y) else -1
        if cell["lead"] == 16:
            hot.add((x, y))
            cell["lead"] = 0
        period = t - cell["rise"]
        cell["periods"] *= period < 44_000
        if on and not cell["on"] and period > 4000:
            cell["periods"] = np.clip(cell["periods"] + (1 if 7500 < period < 11_000 else -1), 0, 8)
            cell["rise"] = t
        supported = t - cell["t"] < support_us and (cell["pixel"] != (x, y) or cell["lead"] < 4)
        if (supported or not support_us) and cell["periods"] < 4:
            kept.append((x, y, on, t))
        cell |= {"t": t, "pixel": (x, y), "on": on}
    return kept


@settings(max_examples=10)
@given(st.integers(60, 140), st.sampled_from([0, 3000, 30_000]), st.integers(0, 9))
def test_the_kernels_follow_the_plain_rules(hz, support_us, seed):
    lamp, shape = flicker(hz, (20, 16, 8, 8)), shape_events(4000, seed=seed)
    events = in_order(lamp, shape, hot_pixel(500, 22, 17), random_events(2000))
    assert rows(filtered(events, support_us=support_us)[0]) == plainly_filtered(events, support_us)
