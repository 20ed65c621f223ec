import numpy as np
import pytest
from PIL import Image

from eventclip_ros.events.simulator import SimulatedCamera
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.tracks import Track
from eventclip_ros.tracking.follower import Follower
from eventclip_ros.tracking.trail import STEP_US

SENSOR = Sensor(320, 200)
THING = Image.fromarray(np.random.default_rng(0).integers(20, 235, (8, 8), np.uint8)).resize(
    (64, 64), 0
)


def x_at(step):
    """It moves 2 pixels a step, and then stops."""
    return 20 + 2 * min(step, 70)


@pytest.fixture(scope="module")
def chunks():
    def view(step):
        (page := Image.new("L", SENSOR, 128)).paste(THING, (x_at(step), 60))
        return step * STEP_US, page

    return list(SimulatedCamera(SENSOR, noise_hz=0).watch(map(view, range(110))))


@pytest.mark.parametrize("late_steps", [0, 20])
def test_a_late_box_is_carried_to_the_present_and_stops_with_its_object(chunks, late_steps):
    follower, errors = Follower(SENSOR), []
    for step, chunk in enumerate(chunks, 1):
        follower.step(chunk.end_us, chunk.events)
        if step == 15 + late_steps:
            follower.hear([Track(1, "thing", 0.9, (x_at(15), 60, 64, 64))], 15 * STEP_US)
        errors += [np.subtract(t.box[:2], (x_at(step), 60)) for t in follower.tracks()]
    assert len(errors) == len(chunks) - 14 - late_steps
    assert np.abs(errors).max() < 12
    assert np.abs(errors[-1]).max() < 5
