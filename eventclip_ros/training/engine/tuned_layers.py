"""The trainable end of an image tower. What comes before it is computed once."""

import safetensors.torch
import torch
from torch import Tensor, nn

from eventclip_ros.frames.view import Planes
from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.backbone.tower import finish, trainable_vit
from eventclip_ros.models.features import Features
from eventclip_ros.spec.model import Tap


class TunedLayers(nn.Module):
    """The last `layers` and the pooling. With all layers the stem trains too, on frames.

    With a `lora` rank, only low-rank changes to the linear layers train.
    """

    def __init__(self, backbone: Backbone, layers: int, lora: int = 0) -> None:
        super().__init__()
        self._tower, self._lora = backbone.tower, lora
        vit = trainable_vit(backbone.folder)
        self.frozen = max(vit.shape.layers - layers, 0)
        for index in range(self.frozen):
            vit.layers[index] = nn.Identity()
        if self.frozen:
            vit.stem = nn.Identity()  # type: ignore[assignment]
        for parameter in vit.parameters():  # They are mapped from the backbone's file.
            parameter.data = parameter.data.clone()
        self.vit = vit.requires_grad_(not lora)
        if lora:
            import peft

            linear = [name for name, m in vit.named_modules() if isinstance(m, nn.Linear)]
            config = peft.LoraConfig(r=lora, lora_alpha=lora, target_modules=linear)
            peft.inject_adapter_in_model(config, vit)

    def inputs(self, frames: Planes) -> Tensor:
        """What `forward` takes of frames [B, C, size, size]."""
        pixels = torch.tensor(frames)
        if not self.frozen:
            return pixels
        return self._tower.tokens(pixels, self.frozen).to(self._tower.runtime.dtype)

    def tokens(self, inputs: Tensor) -> Tensor:
        return self.vit.stem(inputs).float()

    def forward(self, inputs: Tensor, tap: Tap | None = None) -> Features:
        return finish(self.vit, self.tokens(inputs), self.frozen, tap)

    def weights(self) -> bytes:
        """What replaces the backbone's own, with any low-rank changes merged in."""
        for module in self.vit.modules() if self._lora else ():
            if hasattr(module, "base_layer") and not module.merged:
                module.merge()  # type: ignore[operator]
        tensors = {
            name.replace(".base_layer", ""): tensor.cpu().contiguous()
            for name, tensor in self.vit.state_dict().items()
            if "lora_" not in name
        }
        return safetensors.torch.save(tensors)
