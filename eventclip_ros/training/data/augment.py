"""Augmentations: EventCLIP's flips, reversed time, shifts and RandAugment, and lost events."""

import threading

import numpy as np
import torch
from torchvision.transforms import v2

from eventclip_ros.events.events import Events
from eventclip_ros.frames.view import Planes
from eventclip_ros.models.model import Model
from eventclip_ros.pipeline.sample import Cut
from eventclip_ros.spec.sensor import Box
from eventclip_ros.training.data.degrade import thinned

# The paper's 20 px on 240×180 and 10 px on 120×100.
_MOST_SHIFT = 1 / 12
_BACKGROUND = {"grey": 255, "red-blue": 255, "grey-on-black": 0}
_GENERATOR = threading.Lock()  # torchvision draws from the one that all threads share.


def flipped(cut: Cut, view: int) -> Cut:
    """Views 1, 2 and 3 are mirrored, reversed and both, and so on."""
    windows, box, width = cut.windows, cut.box, cut.sensor.width
    if view & 1:
        windows = [Events.of(width - 1 - w.x, w.y, w.on, w.t_us) for w in windows]
        box = Box(width - box.x - box.width, *box[1:])
    if view & 2:  # What grew brighter now grows darker.
        windows = [
            Events.of(w.x[::-1], w.y[::-1], 1 - w.on[::-1], -w.t_us[::-1]) for w in windows[::-1]
        ]
    return Cut(windows, box, cut.sensor)


def faint(cut: Cut, random: np.random.Generator) -> Cut:
    """With most events lost, so that how clear a recording is says nothing of its label."""
    windows = [thinned(events, 10 ** random.uniform(-1, -0.4), random) for events in cut.windows]
    return cut._replace(windows=windows)


def augmented_frames(cut: Cut, model: Model, view: int, seed: int) -> Planes:
    """Two of a sample's windows, flipped, as frames [T, C, size, size] that share a distortion."""
    random, framing = np.random.default_rng([seed, view]), model.spec.framing
    windows = [cut.windows[i] for i in sorted(random.permutation(len(cut.windows))[:2])]
    frames = model.frames(flipped(cut._replace(windows=windows), view).views(framing))

    fill, smooth = _BACKGROUND.get(framing.style, 128), v2.InterpolationMode.BILINEAR
    change = v2.Compose(
        [
            v2.RandomAffine(0, translate=(_MOST_SHIFT, _MOST_SHIFT), fill=fill),
            v2.RandAugment(num_ops=2, interpolation=smooth, fill=fill),
        ]
    )
    with _GENERATOR, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(int(random.integers(1 << 62)))
        return change(torch.from_numpy(frames)).numpy()
