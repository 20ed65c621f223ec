import numpy as np
from PIL import Image

from eventclip_ros.events.simulator import SimulatedCamera
from support.events import SMALL, all_events


def watch(*views, **options):
    camera = SimulatedCamera(SMALL, **options)
    return all_events(
        camera.watch((n * 10**6, Image.fromarray(view)) for n, view in enumerate(views))
    )


def test_pixels_fire_where_and_in_the_direction_that_the_light_changed():
    before = np.full(SMALL[::-1], 100, np.uint8)
    after = before.copy()
    after[:, :10], after[:, -10:] = 200, 20
    events = watch(before, after, noise_hz=0)
    assert set(events.x[events.on == 1].tolist()) == set(range(10))
    assert set(events.x[events.on == 0].tolist()) == set(range(54, 64))
    assert (np.diff(events.t_us) >= 0).all()


def test_a_still_scene_gives_noise_at_the_stated_rate():
    view = np.full(SMALL[::-1], 100, np.uint8)
    assert abs(len(watch(view, view, noise_hz=2)) / view.size - 2) < 0.1
