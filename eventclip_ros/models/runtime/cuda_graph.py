"""A tower's work on one frame as a CUDA graph, which spares the launch of each small kernel."""

import threading

import torch
from torch import Tensor, nn

# A node captures a new model's graph while the old model runs. torch allows one capture at a time,
# and a replay meanwhile fails, since all graphs share the random generator's state.
_ONE_AT_A_TIME = threading.Lock()


class GraphedTower:
    """For uint8 frames [1, C, size, size] on the CPU. They travel through pinned memory."""

    def __init__(self, tower: nn.Module, example: Tensor, device: torch.device) -> None:
        self._device = device
        with _ONE_AT_A_TIME, torch.cuda.device(device):
            self._pinned, self._frame = example.pin_memory(), example.to(device)
            self._graph = torch.cuda.CUDAGraph()
            # Libraries set themselves up on their first calls, which no graph may hold.
            for _ in range(3):
                tower(self._frame)
            torch.cuda.synchronize()
            with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
                self._features: Tensor = tower(self._frame)

    def __call__(self, frame: Tensor) -> Tensor:
        with _ONE_AT_A_TIME, torch.cuda.device(self._device):
            self._frame.copy_(self._pinned.copy_(frame), non_blocking=True)
            self._graph.replay()
            return self._features.cpu()
