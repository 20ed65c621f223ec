"""From clips to an action model's features."""

import hashlib
from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from eventclip_ros.events.events import Events
from eventclip_ros.frames.clip import render_clip, slices_of
from eventclip_ros.frames.render import Planes
from eventclip_ros.models.backbone import Backbone
from eventclip_ros.models.cache import Features, cached_features, content_of
from eventclip_ros.models.developer import Developer
from eventclip_ros.models.encoder import Encoder, Parts
from eventclip_ros.models.eventbind import ACTION_FILE, EventBind
from eventclip_ros.models.motion import motion_of
from eventclip_ros.models.polarity import as_frames, polarity_streams, red_and_blue
from eventclip_ros.spec.framing import BINS, Clip
from eventclip_ros.spec.model import ModelSpec
from eventclip_ros.spec.sensor import Sensor

_REMEMBERED_SLICES = 64


def slice_frames(slices: Planes, clip: Clip, developer: Developer | None, size: int) -> Tensor:
    """Each slice in each of the clip's looks, [S, looks, 3, size, size]."""
    looks = []
    if clip.look != "stacked":
        assert developer is not None
        looks.append(as_frames(developer.pictures(slices[:, :BINS]), size))
    if clip.look != "reconstructed":
        looks.append(red_and_blue(polarity_streams(torch.tensor(slices[:, BINS:])), size))
    return torch.stack(looks, 1)


class ClipEncoder(Encoder):
    """A slice comes again in later clips, and passes the frozen layers only once."""

    def __init__(
        self, spec: ModelSpec, backbone: Backbone, developer: Developer | None, parts: Parts
    ) -> None:
        super().__init__(spec, backbone, developer, parts)
        assert spec.framing.clip
        assert spec.head
        assert spec.head.action
        self._clip, self._weights = (
            spec.framing.clip,
            hashlib.sha256(parts[ACTION_FILE]).hexdigest(),
        )
        self._network = EventBind(self.backbone.tower.vit.shape, self._clip, spec.head.action)
        self._network.load_state_dict(safetensors.torch.load(parts[ACTION_FILE]))
        self._network.to(backbone.runtime.device).eval()
        self._slices: dict[bytes, tuple[Tensor, Tensor, Tensor]] = {}

    def frames(self, windows: Sequence[Planes]) -> Planes:
        """Each clip's newest slice."""
        return np.stack([self._slice(slices_of(planes)[-1])[0][-1].numpy() for planes in windows])

    def encode(
        self, windows: Sequence[Planes], *, frames: Planes | None = None, cache: bool = False
    ) -> Features:
        if cache:
            identity = f"{self.identity} {self._weights} {self._clip}"
            return np.stack(
                cached_features(identity, windows, content_of, lambda new: [self.encode(new)])
            )
        return np.concatenate([self._features(planes) for planes in windows])

    def blank(self) -> Planes:
        return render_clip(Events.empty(), Sensor(128, 128), self._clip)

    @torch.inference_mode()
    def _features(self, planes: Planes) -> Features:
        _, tokens, motion = zip(*map(self._slice, slices_of(planes)), strict=True)
        clip, network = torch.stack(tokens)[None], self._network
        features = network(self.backbone.tower.vit, clip, torch.cat(motion)[None])
        return torch.cat([features, network.tap(clip)], 1).cpu().numpy()

    def _slice(self, planes: Planes) -> tuple[Tensor, Tensor, Tensor]:
        """Its frames, their tokens, and its motion."""
        key, backbone = hashlib.sha256(content_of(planes)).digest(), self.backbone
        if (known := self._slices.pop(key, None)) is None:
            frames = slice_frames(planes[None], self._clip, self.developer, backbone.size)[0]
            motion = motion_of(torch.tensor(planes[None])).to(backbone.runtime.device)
            known = frames, backbone.tower.tokens(frames, self._network.frozen), motion
        self._slices[key] = known
        if len(self._slices) > _REMEMBERED_SLICES:
            del self._slices[next(iter(self._slices))]
        return known
