"""A tower's work on one frame as a CUDA graph, which spares the launch of each small kernel."""

import threading

import torch
from torch import Tensor, nn


class GraphedTower:
    """For uint8 frames [1, C, size, size] on the CPU. They travel through pinned memory."""

    def __init__(self, tower: nn.Module, example: Tensor, device: torch.device) -> None:
        self._lock = threading.Lock()  # A node warms a new model up while the old one runs.
        self._pinned, self._frame = example.pin_memory(), example.to(device)
        self._graph, self._device = torch.cuda.CUDAGraph(), device
        with torch.cuda.device(device):
            for _ in range(
                3
            ):  # Libraries set themselves up on a first call, which no graph may hold.
                tower(self._frame)
            torch.cuda.synchronize()
            with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
                self._features: Tensor = tower(self._frame)

    def __call__(self, frame: Tensor) -> Tensor:
        with self._lock, torch.cuda.device(self._device):
            self._frame.copy_(self._pinned.copy_(frame), non_blocking=True)
            self._graph.replay()
            return self._features.cpu()
