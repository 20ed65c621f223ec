"""The image encoder, one frame at a time."""

from collections.abc import Callable, Iterator

import torch

from eventclip_ros.benchmark.figure import Figure, median_ms
from eventclip_ros.benchmark.scene import patchwork
from eventclip_ros.events.events import Events
from eventclip_ros.frames.render import render
from eventclip_ros.models.clip import map_clip
from eventclip_ros.models.download import backbone_folder
from eventclip_ros.models.runtime import Runtime
from eventclip_ros.models.store import load_model
from eventclip_ros.spec.model import PRESETS
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.spec.settings import RecognizerSettings


def _eager_fp32(preset: str, device: torch.device) -> Callable[[], object]:
    """open_clip's own tower, with its weights in memory."""
    tower = map_clip(backbone_folder(PRESETS[preset].backbone)).visual
    for parameter in tower.parameters():
        parameter.data = parameter.data.to(device, copy=True)
    image = torch.randn(1, 3, 224, 224, device=device)
    return torch.inference_mode()(lambda: tower(image).cpu())


def measure(settings: RecognizerSettings) -> Iterator[Figure]:
    runtime = Runtime.choose(settings.device)
    default, fast = (load_model(settings.changed(model=name)) for name in ("default", "fast"))
    events = Events.join([chunk.events for chunk in patchwork(Sensor(640, 480), 0.2)])
    planes = render(events, Sensor(640, 480), default.spec.framing)
    frame = default.frames([planes])
    default_ms, whole_ms, fast_ms, default_fp32_ms, fast_fp32_ms, paper_ms = median_ms(
        lambda: default.backbone.encode_frames(frame),
        lambda: default.confidences(default.features([planes])),
        lambda: fast.backbone.encode_frames(frame),
        *(_eager_fp32(name, runtime.device) for name in ("default", "fast", "paper")),
        rounds=9,
    )
    yield Figure(
        "default model, 640x480 window to scores", whole_ms, "ms", default_ms, "its encoder alone"
    )
    same = "the same weights in eager fp32"
    yield Figure(f"default encoder, {runtime}", default_ms, "ms", default_fp32_ms, same)
    yield Figure(
        f"default encoder, {runtime}",
        default_ms,
        "ms",
        paper_ms,
        "the paper's ViT-L/14 in eager fp32",
    )
    yield Figure(f"fast encoder, {runtime}", fast_ms, "ms", fast_fp32_ms, same)
