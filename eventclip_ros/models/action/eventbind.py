"""What EventBind adds to an image tower to make it an event encoder."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, normalize

from eventclip_ros.models.action.motion import MOTION_FEATURES
from eventclip_ros.models.backbone.vit import Vit, VitShape, attend
from eventclip_ros.spec.framing import Clip
from eventclip_ros.spec.heads import ActionSpec

ACTION_FILE = "action.safetensors"
_PROMPTS = 16
_MOTION_WIDTH = 256
# New tokens would take a quarter of a pretrained layer's attention before they say anything.
_NEWCOMERS_BIAS = -3.0


class _AcrossFrames(nn.Module):
    """One token for each frame, from the class tokens [B, F, W] of all."""

    def __init__(self, shape: VitShape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width)
        self.query_key_value = nn.Linear(shape.width, 3 * shape.width)

    def forward(self, x: Tensor) -> Tensor:
        queries, keys_values = self.query_key_value(self.norm(x)).tensor_split([x.shape[2]], 2)
        return x + attend(queries, keys_values, self.heads)


class EventBind(nn.Module):
    """The time embedding, prompt tokens and cross-frame attention, and a motion embedding.

    Nothing here mixes the clips of a batch.
    """

    motion_mean: Tensor
    motion_scale: Tensor

    def __init__(self, shape: VitShape, clip: Clip, spec: ActionSpec) -> None:
        super().__init__()
        self.frozen, self._moves = shape.layers - spec.layers, "motion" not in spec.without
        self.probes, self._tapped = bool(self.frozen and "probe" not in spec.without), spec.tapped
        self.time = nn.Parameter(0.02 * torch.randn(clip.frames, 1, 1, shape.width))
        self.prompts = nn.Parameter(0.02 * torch.randn(spec.layers, _PROMPTS, shape.width))
        self.across = nn.ModuleList(_AcrossFrames(shape) for _ in range(spec.layers))
        self.register_buffer("motion_mean", torch.zeros(MOTION_FEATURES))
        self.register_buffer("motion_scale", torch.ones(MOTION_FEATURES))
        self.steady = nn.Linear(MOTION_FEATURES, shape.features)
        self.ordered = nn.Sequential(
            nn.Dropout(0.2),
            nn.Linear(clip.frames * MOTION_FEATURES, _MOTION_WIDTH),
            nn.GELU(),
            last := nn.Linear(_MOTION_WIDTH, shape.features),
        )
        for parameter in (*self.steady.parameters(), *last.parameters()):
            nn.init.zeros_(parameter)

    def tap(self, tokens: Tensor) -> Tensor:
        """What the frozen layers say of each look, for a probe: the mean token, and the first.

        The heads in folders of format 2 read the means alone.
        """
        normed = layer_norm(tokens.float(), tokens.shape[-1:]).mean(1)
        both = torch.cat([normed.mean(2), normed[:, :, 0]], 1).flatten(1)
        return both[:, : self._tapped or (None if self.probes else 0)]

    def forward(self, vit: Vit, tokens: Tensor, motion: Tensor | None) -> Tensor:
        """Features [B, D] from the frozen layers' tokens [B, slices, looks, N, W], and motion."""
        x = (tokens + self.time.to(tokens.dtype)).flatten(1, 2)
        batch, frames, count, _ = x.shape
        bias = torch.full([count + _PROMPTS + 1], _NEWCOMERS_BIAS, device=x.device)
        bias[:count] = 0
        for layer, prompts, across in zip(
            vit.layers[self.frozen :], self.prompts, self.across, strict=True
        ):
            classes = x.mean(2) if vit.shape.pooling == "attention" else x[:, :, 0]
            extra = (prompts.expand(batch, frames, -1, -1), across(classes.float())[:, :, None])
            joint = torch.cat([x, *(part.to(x.dtype) for part in extra)], 2).flatten(0, 1)
            keep = vit.pool.needs if layer is vit.layers[-1] else None
            x = layer(joint, keep or count, bias).unflatten(0, (batch, frames))
        features = normalize(
            vit.pool(x.flatten(0, 1)).float().unflatten(0, (batch, frames)).mean(1), dim=1
        )
        if motion is None or not self._moves:
            return features
        motion = (motion - self.motion_mean) / self.motion_scale
        return (
            features + (self.steady(motion.mean(1)) + self.ordered(motion.flatten(1))).float() / 10
        )
