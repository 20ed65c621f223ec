"""The image encoder, one frame at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from unittest import mock

import numpy as np
import torch
from torch import Tensor

from eventclip_ros.bench.figure import Figure, median_ms
from eventclip_ros.bench.scene import patchwork
from eventclip_ros.bench.setup import Setup
from eventclip_ros.events.events import Events
from eventclip_ros.frames.render import renderer_for
from eventclip_ros.frames.rgb.photo import usable_photos
from eventclip_ros.models.backbone.download import backbone_folder
from eventclip_ros.models.backbone.open_clip_model import map_open_clip
from eventclip_ros.models.encoders.reconstruction import Reconstruction, shipped_weights
from eventclip_ros.models.features import Features
from eventclip_ros.models.runtime.cuda_graph import eagerly
from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.models.store import load_model
from eventclip_ros.spec.presets import PRESETS
from eventclip_ros.spec.sensor import Sensor


def eager_tower(
    preset: str, device: torch.device, dtype: torch.dtype = torch.float32
) -> Callable[[Tensor], Tensor]:
    """open_clip's own tower, with its weights in memory."""
    tower = map_open_clip(backbone_folder(PRESETS[preset].backbone)).visual
    for parameter in tower.parameters():
        parameter.data = parameter.data.to(device, dtype, copy=True)
    return torch.inference_mode()(lambda images: tower(images.to(device, dtype)).cpu())


def measure(setup: Setup) -> Iterator[Figure]:
    settings, image = setup.recognizer, torch.randn(1, 3, 224, 224)
    runtime = Runtime.choose(settings.device, settings.precision)
    eager = Runtime(runtime.device, "fp16" if runtime.device.type == "cuda" else "fp32")
    default, fast = (load_model(settings.changed(model=name)) for name in ("default", "fast"))
    events = Events.join([chunk.events for chunk in patchwork(Sensor(640, 480), 0.2)])
    view = renderer_for(default.spec.framing).views(events, Sensor(640, 480))[0]
    frame = default.frames([view])
    picture = (
        np.random.default_rng(0)
        .integers(256, size=(12, 16, 3), dtype=np.uint8)
        .repeat(40, 0)
        .repeat(40, 1)
    )

    def fused() -> None:
        rgb = default.rgb.features(usable_photos([picture], default.backbone.size))
        default.confidences(default.features([view]), rgb)

    towers = {name: eager_tower(name, eager.device, eager.dtype) for name in ("default", "fast")}
    towers["paper"] = eager_tower("paper", eager.device)
    with mock.patch("eventclip_ros.models.encoders.reconstruction.on_device", eagerly):
        reconstruction = Reconstruction(shipped_weights(), eager, default.spec.framing)

    def eager_scores() -> None:
        grey = torch.tensor(reconstruction.frame(view)) / 127.5 - 1
        default.confidences(Features.of(towers["default"](grey.expand(1, 3, -1, -1)).float()))

    default_ms, whole_ms, fused_ms, fast_ms, eager_ms, default_eager_ms, fast_eager_ms, paper_ms = (
        median_ms(
            lambda: default.backbone.encode_frames(frame),
            lambda: default.confidences(default.features([view])),
            fused,
            lambda: fast.backbone.encode_frames(frame),
            eager_scores,
            *(partial(tower, image) for tower in towers.values()),
            rounds=200 if runtime.device.type == "cuda" else 9,
        )
    )
    same = f"the same weights in eager {eager.precision}"
    yield Figure("default model, 640x480 window to scores", whole_ms, "ms", eager_ms, same)
    yield Figure("the same, fused with a 640x480 picture", fused_ms, "ms", whole_ms, "events alone")
    yield Figure(f"default encoder, {runtime}", default_ms, "ms", default_eager_ms, same)
    yield Figure(
        f"default encoder, {runtime}",
        default_ms,
        "ms",
        paper_ms,
        "the paper's ViT-L/14 in eager fp32",
    )
    yield Figure(f"fast encoder, {runtime}", fast_ms, "ms", fast_eager_ms, same)
