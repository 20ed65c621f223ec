"""A network's work as CUDA graphs, which spare the launch of each small kernel."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

Network = Callable[[Tensor], Tensor]

# A node captures a new model's graph while the old model runs. torch allows one capture at a time,
# and a replay meanwhile fails, since all graphs share the random generator's state.
_ONE_AT_A_TIME = threading.Lock()
_MOST_SHAPES = 256


def on_device(network: Network, device: torch.device) -> Network:
    """Takes and gives tensors on the CPU. The network must not wait for any of its own results."""
    return (GraphedNetwork if device.type == "cuda" else eagerly)(network, device)


def eagerly(network: Network, device: torch.device) -> Network:
    return lambda x: network(x.to(device)).cpu()


class _Graph(NamedTuple):
    graph: torch.cuda.CUDAGraph
    pinned: Tensor
    given: Tensor
    result: Tensor


class GraphedNetwork:
    """Each shape of input gets a graph when it comes for the second time."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self._network, self._device = network, device
        # The graphs can share their memory, since each result is copied before the next replay.
        self._pool, self._stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream(device)
        self._stream.wait_stream(torch.cuda.current_stream(device))
        self._graphs: dict[torch.Size, _Graph | None] = {}

    @torch.inference_mode()
    def __call__(self, x: Tensor) -> Tensor:
        with _ONE_AT_A_TIME, torch.cuda.stream(self._stream):
            if x.shape not in self._graphs:
                if len(self._graphs) < _MOST_SHAPES:
                    self._graphs[x.shape] = None
                return self._network(x.to(self._device)).cpu()
            own = self._graphs[x.shape] = self._graphs[x.shape] or self._capture(x)
            own.given.copy_(own.pinned.copy_(x), non_blocking=True)
            own.graph.replay()
            return own.result.cpu()

    def _capture(self, x: Tensor) -> _Graph:
        """Not with `torch.cuda.graph`, which stops the whole device and empties its caches."""
        graph, pinned, given = torch.cuda.CUDAGraph(), x.pin_memory(), x.to(self._device)
        self._network(
            given
        )  # Libraries set themselves up for each thread, which no graph may hold.
        graph.capture_begin(self._pool, capture_error_mode="thread_local")
        try:
            return _Graph(graph, pinned, given, self._network(given))
        finally:
            graph.capture_end()
