"""From time bins to the frame that the backbone sees."""

import functools
import hashlib
from importlib import resources

import numpy as np
import safetensors.torch
import torch
from torch.nn import functional

from eventclip_ros.frames.render import bins_renderer_for
from eventclip_ros.frames.view import Planes, View
from eventclip_ros.models.encoders.blur import gaussian_blur
from eventclip_ros.models.encoders.unet import STRIDE, UNet
from eventclip_ros.models.runtime.cuda_graph import on_device
from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.spec.framing import Framing

WEIGHTS = "reconstruction.safetensors"
SCENES = "scenes.safetensors"
SHAPES = "references.safetensors"
REFERENCES = "references"
"""Begins the names of the reference pictures, which lie among the weights."""

_STRETCH_QUANTILES = (0.01, 0.99)
# Stretching a nearly flat picture further would make shapes out of nothing.
_MOST_GAIN = 10.0
# Up to this ratio of its sides, a picture is squashed to a square.
_MOST_SQUASH = 2.0
# A small picture is mostly a dark shape, whose inside this brings out.
_GAMMA = 0.6
# Shown smaller still, its blur matters less, and its detail too. The two views err differently.
_FAR_SHARE = 0.36
_RELIEF_BLUR = 0.4
_RELIEF_SHARE = 0.8


def shipped_weights(name: str = WEIGHTS) -> bytes:
    return (resources.files("eventclip_ros.models") / name).read_bytes()


class Reconstruction:
    """Runs the reconstruction, and gives its picture full contrast and the backbone's size."""

    def __init__(
        self, weights: bytes, runtime: Runtime, framing: Framing, shapes: bytes = b""
    ) -> None:
        self.weights = weights
        self.shapes = shapes or shipped_weights(SHAPES)
        self._small = bins_renderer_for(framing).small_share * framing.size**2
        self.identity = f"{hashlib.sha256(weights).hexdigest()} {framing.fill} {self._small}"
        self._device, self._framing = runtime.device, framing
        tensors = safetensors.torch.load(weights)
        self._references = [
            tensors.pop(name) for name in sorted(tensors) if name.startswith(REFERENCES)
        ]
        self._network = UNet().eval()
        self._network.load_state_dict(tensors)
        self._network.to(runtime.device, runtime.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._run = on_device(self._network, runtime.device)

    @torch.inference_mode()
    def frame(self, view: View) -> Planes:
        """A grey frame [1, size, size]."""
        if view.kind in ("frame", "relief"):
            return self._relief(view.planes) if view.kind == "relief" else view.planes
        picture = self.picture(view)
        return (
            self._frame(picture)
            if view.kind == "bins"
            else self._plain(picture, far=view.kind == "far")
        )

    @torch.inference_mode()
    def picture(self, view: View, tries: int = 0) -> torch.Tensor:
        """Of time bins: [1, H, W], from about 0 to 1.

        The mean of up to four `tries`, mirrored and reversed, is steadier. A small picture has time
        for all.
        """
        bins = torch.tensor(view.planes)
        if (tries := tries or (1 if bins[0].numel() > self._small else 4)) == 1:
            return _stretched(self._reconstruct(bins[None])[0])
        backwards = (256 - bins.flip(0).int()).byte()
        ways = ((bins, ()), (bins, (2,)), (backwards, (1,)), (backwards, (1, 2)))[:tries]
        pictures = self._reconstruct(torch.stack([x.flip(axes) for x, axes in ways]))
        upright = [picture.flip(axes) for picture, (_, axes) in zip(pictures, ways, strict=True)]
        return _stretched(torch.stack(upright).mean(0))

    @torch.inference_mode()
    def pictures(self, bins: Planes) -> torch.Tensor:
        """Time bins [B, BINS, H, W] to pictures [B, 1, H, W] of full contrast, from 0 to 1."""
        pictures = self._network(torch.tensor(bins, device=self._device)).cpu()
        return torch.stack([_stretched(picture) for picture in pictures])

    @functools.cached_property
    def scene_frames(self) -> list[Planes]:
        """References: scenes that show no object in particular."""
        return [self._frame(_stretched(x / 255)) for group in self._references for x in group]

    @functools.cached_property
    def shape_frames(self) -> list[Planes]:
        """References: single shapes that are nothing in particular."""
        pictures = sorted(safetensors.torch.load(self.shapes).items())
        return [self._plain(x / 255, far=bool(n % 2)) for n, (_, x) in enumerate(pictures)]

    def _reconstruct(self, bins: torch.Tensor) -> torch.Tensor:
        """Padded as the network would, so that a GPU meets few shapes."""
        height, width = bins.shape[-2:]
        padded = functional.pad(bins, (0, -width % STRIDE, 0, -height % STRIDE), value=128)
        return self._run(padded)[..., :height, :width]

    def _plain(self, picture: torch.Tensor, *, far: bool) -> Planes:
        # The longer side, not the area, is to fill the share.
        share = (_FAR_SHARE if far else 1.0) * min(picture.shape[1:]) / max(picture.shape[1:])
        return self._frame(picture.clamp(0, 1) ** _GAMMA, share, most_squash=1)

    def _relief(self, net: Planes) -> Planes:
        """ON is dark, since a real sensor's noise is mostly ON where the scene is dark.

        The root keeps a lamp from drowning all else.
        """
        counts = torch.tensor(net, dtype=torch.float32) - 128
        picture = gaussian_blur(-counts.sign() * counts.abs().sqrt() / 4, _RELIEF_BLUR)
        return self._frame(_stretched(picture), _RELIEF_SHARE, most_squash=1)

    def _frame(
        self, picture: torch.Tensor, share: float = 1.0, most_squash: float = _MOST_SQUASH
    ) -> Planes:
        size, aspect = self._framing.size, picture.shape[2] / picture.shape[1]
        stretch = np.sqrt(aspect / np.clip(aspect, 1 / most_squash, most_squash))
        side = size * min(np.sqrt(share * self._framing.fill), stretch, 1 / stretch)
        height, width = max(round(side / stretch), 1), max(round(side * stretch), 1)
        resized = functional.interpolate(
            picture[None], (height, width), mode="bicubic", antialias=True
        )
        frame = np.full((1, size, size), 128, np.uint8)
        top, left = (size - height) // 2, (size - width) // 2
        frame[:, top : top + height, left : left + width] = (
            (255 * resized[0].clamp(0, 1)).round().numpy()
        )
        return frame


def _stretched(picture: torch.Tensor) -> torch.Tensor:
    low, high = np.quantile(picture[0, ::2, ::2].numpy(), _STRETCH_QUANTILES)
    return 0.5 + (picture - float(low + high) / 2) / max(float(high - low), 1 / _MOST_GAIN)
