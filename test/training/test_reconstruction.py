import subprocess
import sys
from importlib import resources

import numpy as np
import pytest
import safetensors.numpy
import torch
from PIL import Image

from eventclip_ros.events.simulator import SimulatedCamera, circle_over
from eventclip_ros.frames.render import renderer_for
from eventclip_ros.models.encoders.reconstruction import Reconstruction, shipped_weights
from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.sensor import Sensor
from support.events import all_events


def reconstruct(events, sensor):
    return Reconstruction(shipped_weights(), Runtime.choose(), Framing(fill=1)).frame(
        renderer_for(Framing()).views(events, sensor)[0]
    )[0]


def test_the_shipped_weights_are_small_and_recover_a_picture_that_they_never_saw():
    assert len(shipped_weights()) < 2_000_000
    sensor = Sensor(224, 224)
    picture = (
        Image.open(resources.files("skimage.data") / "motorcycle_left.png")
        .convert("L")
        .resize(sensor)
    )
    events = all_events(SimulatedCamera(sensor).watch(circle_over(picture, sensor, 0.3)))
    views = [np.asarray(view) for _, view in circle_over(picture, sensor, 0.3)]
    frame = reconstruct(events, sensor)
    assert max(np.corrcoef(frame.ravel(), view.ravel())[0, 1] for view in views) > 0.8


def test_the_real_face_comes_out_with_dark_hair_above_a_light_forehead(face):
    frame = reconstruct(all_events(open_recording(face).chunks()), Sensor(240, 180))
    assert frame[25:45, 85:135].mean() + 60 < frame[72:85, 85:135].mean()


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="needs torch 2.9")
def test_the_training_command_writes_weights_of_the_shipped_shape(tmp_path):
    command = [
        sys.executable,
        "-m",
        "eventclip_ros.training.reconstruction",
        tmp_path / "w",
        "--share",
        "0.0002",
    ]
    subprocess.run(command, check=True, timeout=600)
    new, shipped = map(safetensors.numpy.load, ((tmp_path / "w").read_bytes(), shipped_weights()))
    assert {k: (v.shape, v.dtype) for k, v in new.items()} == {
        k: (v.shape, v.dtype) for k, v in shipped.items()
    }
    assert new["levels.before.second.weight"].any()  # It starts as zeros.
