"""From clips to an action model's features."""

import hashlib
from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from eventclip_ros.events.events import Events
from eventclip_ros.frames.render import renderer_for
from eventclip_ros.frames.view import Planes, View, content_of
from eventclip_ros.models.action.descriptor import descriptors
from eventclip_ros.models.action.eventbind import ACTION_FILE, EventBind
from eventclip_ros.models.action.motion import motion_of
from eventclip_ros.models.action.polarity import as_frames, polarity_streams, red_and_blue
from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.encoders.frames import FrameEncoder, Parts
from eventclip_ros.models.encoders.reconstruction import Reconstruction
from eventclip_ros.models.features import Features
from eventclip_ros.spec.framing import BINS, Clip
from eventclip_ros.spec.heads import ActionSpec
from eventclip_ros.spec.model import ModelSpec
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.cache import code_hash

_REMEMBERED_SLICES = 64


def slice_frames(
    slices: Planes, clip: Clip, reconstruction: Reconstruction | None, size: int
) -> Tensor:
    """Each slice in each of the clip's looks, [S, looks, 3, size, size]."""
    looks = []
    if clip.look != "stacked":
        assert reconstruction is not None
        looks.append(as_frames(reconstruction.pictures(slices[:, :BINS]), size))
    if clip.look != "reconstructed":
        looks.append(red_and_blue(polarity_streams(torch.tensor(slices[:, BINS:])), size))
    return torch.stack(looks, 1)


class ActionEncoder(FrameEncoder):
    """A slice comes again in later clips, and passes the frozen layers only once."""

    def __init__(
        self,
        spec: ModelSpec,
        backbone: Backbone,
        reconstruction: Reconstruction | None,
        parts: Parts,
    ) -> None:
        super().__init__(spec, backbone, reconstruction, parts)
        assert spec.framing.clip
        assert isinstance(spec.head, ActionSpec)
        self._clip, weights = spec.framing.clip, hashlib.sha256(parts[ACTION_FILE]).hexdigest()
        self.identity += f" {weights} {self._clip} {code_hash('models/action')}"
        self._network = EventBind(self.backbone.tower.vit.shape, self._clip, spec.head)
        self._network.load_state_dict(safetensors.torch.load(parts[ACTION_FILE]))
        self._network.to(backbone.runtime.device).eval()
        self._slices: dict[bytes, tuple[Tensor, Tensor, Tensor]] = {}

    def frames(self, views: Sequence[View]) -> Planes:
        """Each clip's newest slice."""
        return np.stack([self._slice(view.planes[-1])[0][-1].numpy() for view in views])

    def blank(self) -> View:
        return renderer_for(self.spec.framing).views(Events.empty(), Sensor(128, 128))[0]

    def _encode(self, views: Sequence[View], frames: Planes | None = None) -> Features:
        return Features.cat([self._features(view) for view in views])

    @torch.inference_mode()
    def _features(self, view: View) -> Features:
        _, tokens, motion = zip(*map(self._slice, view.planes), strict=True)
        clip, network = torch.stack(tokens)[None], self._network
        embedding = network(self.backbone.tower.vit, clip, torch.cat(motion)[None])
        descriptor = None if view.histogram is None else descriptors([view])
        return Features.of(embedding, network.tap(clip), descriptor=descriptor).cpu()

    def _slice(self, planes: Planes) -> tuple[Tensor, Tensor, Tensor]:
        """Its frames, their tokens, and its motion."""
        key, backbone = hashlib.sha256(content_of(planes)).digest(), self.backbone
        if (known := self._slices.pop(key, None)) is None:
            frames = slice_frames(planes[None], self._clip, self.reconstruction, backbone.size)[0]
            motion = motion_of(torch.tensor(planes[None])).to(backbone.runtime.device)
            known = frames, backbone.tower.tokens(frames, self._network.frozen), motion
        self._slices[key] = known
        if len(self._slices) > _REMEMBERED_SLICES:
            del self._slices[next(iter(self._slices))]
        return known
