"""The image encoder, one frame at a time."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from eventclip_ros.benchmark.figure import Figure, median_ms
from eventclip_ros.models.backbone import Backbone, map_clip
from eventclip_ros.models.download import backbone_folder
from eventclip_ros.models.runtime import Runtime
from eventclip_ros.spec.model import PRESETS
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
    frame = np.random.default_rng(0).integers(0, 256, (1, 1, 224, 224), np.uint8)
    default, fast = (Backbone(PRESETS[name].backbone, runtime) for name in ("default", "fast"))
    default_ms, fast_ms, default_fp32_ms, fast_fp32_ms, paper_ms = median_ms(
        lambda: default.encode_frames(frame),
        lambda: fast.encode_frames(frame),
        *(_eager_fp32(name, runtime.device) for name in ("default", "fast", "paper")),
        rounds=7,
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
