import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.safe import Safe
from eventclip_ros.spec.heads import SafeSpec
from eventclip_ros.support.errors import RecordingError
from support.events import shape_events, write_atis
from support.training import top1_on, train

COLOURS = {"red": (200, 30, 30), "blue": (30, 30, 200)}


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """Four labels, of which events tell the outline, and only RGB the colour."""
    root, random = tmp_path_factory.mktemp("pairs"), np.random.default_rng(0)
    for kind, outline in enumerate(("ring", "bar")):
        for name, colour in COLOURS.items():
            for seed in range(8):
                file = (
                    root / ("train" if seed < 5 else "test") / f"{name} {outline}" / f"{seed}.bin"
                )
                write_atis(file, shape_events(7000, kind, 0.3, seed))
                pixels = random.normal(colour, 10, (48, 64, 3)).clip(0, 255).astype(np.uint8)
                pixels[10:30, 20:40] //= 3
                Image.fromarray(pixels).save(file.with_suffix(".PNG"))
    return root


@pytest.mark.parametrize("options", [{}, {"layers": 1}])
@pytest.mark.slow
def test_safe_learns_what_takes_both_cameras_and_goes_on_without_rgb(
    pairs, layered_backbone, tmp_path, options
):
    recognizer = {"backbone": layered_backbone, "style": "grey-on-black"}
    summary, model = train(pairs, tmp_path / "m", recognizer, with_rgb=True, epochs=70, **options)
    assert summary["method"] == "safe"
    assert top1_on(pairs, model) == 1
    shutil.copytree(pairs, tmp_path / "dark", ignore=shutil.ignore_patterns("*.PNG"))
    assert top1_on(tmp_path / "dark", model) == 0.5


def test_the_papers_size_keeps_every_token_and_trains_both_whole_towers(
    pairs, layered_backbone, tmp_path
):
    _, model = train(
        pairs,
        tmp_path / "m",
        {"backbone": layered_backbone},
        method="safe",
        size="paper",
        epochs=1,
        shots=2,
    )
    assert (model.spec.tap.grid, model.spec.head.width) == (4, 64)
    assert model.parts["tower.safetensors"] != model.parts["rgb_tower.safetensors"]
    assert b"stem." in model.parts["rgb_tower.safetensors"]


@pytest.mark.parametrize(
    ("part", "module"),
    [
        ("prompts", "words"),
        ("multimodal", "events.multimodal"),
        ("self-attention", "visual"),
        ("cross-attention", "rgb.cross"),
        ("last-attention", "last"),
    ],
)
def test_each_component_counts_unless_it_is_switched_off(part, module):
    def counts(without):
        torch.manual_seed(0)
        safe = Safe(
            SafeSpec(method="safe", labels=3, width=64, token_width=8, without=without),
            torch.randn(3, 16),
        )
        torch.nn.init.normal_(safe.classifier.weight)
        safe(
            *Features.of(torch.randn(2, 2, 16), torch.randn(2, 2, 4 * 8)), torch.rand(2, 3)
        ).square().sum().backward()
        return any(
            p.grad is not None and p.grad.any() for p in safe.get_submodule(module).parameters()
        )

    assert counts(())
    assert not counts((part,))


def test_a_set_without_rgb_is_refused(shapes, layered_backbone, tmp_path):
    with pytest.raises(RecordingError, match="none of the recordings has RGB"):
        train(shapes, tmp_path / "m", {"backbone": layered_backbone}, method="safe")
