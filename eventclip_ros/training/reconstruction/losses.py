"""How far a reconstruction is from the true picture."""

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from eventclip_ros.models.backbone.download import backbone_folder
from eventclip_ros.models.backbone.open_clip_model import map_open_clip
from eventclip_ros.models.detection.owl_files import WEIGHTS, as_vit, downloaded
from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.spec.presets import PRESETS

_BLOCKS = 6
RUNTIME = Runtime.choose("cpu")
"""Its floats are bf16 only where the processor has it. Emulated, that is many times slower."""


def pixel_loss(pictures: Tensor, truths: Tensor) -> Tensor:
    """Mostly the error of gradients at four scales, since events say little of brightness."""
    error = pictures - truths
    loss = 0.3 * error.abs().mean() + 0.7 * (error - error.mean((2, 3), keepdim=True)).abs().mean()
    for _ in range(4):
        loss = loss + 0.75 * (error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean())
        error = functional.avg_pool2d(error, 2)
    return loss


class FeatureLoss:
    """The distance between tokens in the first half of the default backbone.

    It asks for the sharp edges and textures that the backbone knows, which a pixel loss blurs.
    """

    def __init__(self) -> None:
        trunk = map_open_clip(backbone_folder(PRESETS["default"].backbone)).visual.trunk
        trunk.blocks, trunk.attn_pool = trunk.blocks[:_BLOCKS], None
        self._trunk = trunk.to(RUNTIME.dtype).requires_grad_(False)

    def __call__(self, pictures: Tensor, truths: Tensor) -> Tensor:
        distances = [
            ((ours - theirs) / theirs.std((0, 1))).square().mean(-1).add(1e-4).sqrt().mean()
            for ours, theirs in zip(self._tokens(pictures), self._tokens(truths), strict=True)
        ]
        return torch.stack(distances).mean()

    def _tokens(self, pictures: Tensor) -> list[Tensor]:
        """After every second block. A small picture takes the positions of a large one's middle."""
        x = self._trunk.patch_embed.proj((2 * pictures - 1).to(RUNTIME.dtype).expand(-1, 3, -1, -1))
        grid, side = self._trunk.patch_embed.grid_size[0], x.shape[-1]
        middle = slice((grid - side) // 2, (grid + side) // 2)
        x = x.flatten(2).transpose(1, 2) + self._trunk.pos_embed.view(grid, grid, -1)[
            middle, middle
        ].flatten(0, 1)
        tokens = []
        for block in self._trunk.blocks:
            x = block(x)
            tokens.append(x)
        return [x.float() for x in tokens[1::2]]


class DetectorLoss(FeatureLoss):
    """The same in the detector's tower, which sees a picture half as large again."""

    def __init__(self) -> None:
        vit, _ = as_vit(folder := downloaded(), safetensors.torch.load_file(folder / WEIGHTS), 18)
        self._vit = vit.to(RUNTIME.dtype).requires_grad_(False)

    def _tokens(self, pictures: Tensor) -> list[Tensor]:
        enlarged = functional.interpolate(255 * pictures, scale_factor=1.5, mode="bicubic")
        x, tokens = self._vit.stem.part(enlarged), []
        for layer in self._vit.layers[:_BLOCKS]:
            tokens.append(x := layer(x))
        return [x[:, 1:].float() for x in tokens[1::2]]
