"""Adapters: small networks that refine the features [B, T, D] of a sample's T windows."""

import torch
from torch import Tensor, nn

_WIDTH = 256


class TransformerAdapter(nn.Module):
    """EventCLIP's visual adapter. It has no positions, so the order of windows means nothing."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.into = nn.Linear(features, _WIDTH)
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(_WIDTH, 4, 1024, batch_first=True, norm_first=True)
                for _ in range(2)
            )
        )
        self.out = _silent_linear(features)

    def forward(self, features: Tensor) -> Tensor:
        return self.out(self.layers(self.into(features)))


class MlpAdapter(nn.Module):
    """The paper's baseline, after PointCLIP: the windows side by side, in their order."""

    def __init__(self, features: int, windows: int) -> None:
        super().__init__()
        self._windows = windows
        self.hidden = nn.Sequential(
            nn.Linear(windows * features, _WIDTH),
            nn.ReLU(),
            nn.Dropout(0.1),
            nn.Linear(_WIDTH, _WIDTH),
            nn.ReLU(),
        )
        self.out = _silent_linear(windows * features)

    def forward(self, features: Tensor) -> Tensor:
        batch, count, size = features.shape
        slots = features[:, torch.arange(self._windows) % count]  # Fewer windows are repeated.
        refined: Tensor = self.out(self.hidden(slots.flatten(1)))
        return refined.view(batch, self._windows, size)[:, torch.arange(count) % self._windows]


def _silent_linear(outputs: int) -> nn.Linear:
    """A last layer of zeros, so that training starts from the zero-shot answer."""
    layer = nn.Linear(_WIDTH, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
