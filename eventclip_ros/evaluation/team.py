"""The processes that `torchrun` started, or this one alone."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

import torch
from torch import distributed

_Item = TypeVar("_Item")


class Team(NamedTuple):
    """This process's place among its peers."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share(self, items: Sequence[_Item]) -> Sequence[_Item]:
        return items[self.rank :: self.size]

    def device(self, asked: str) -> str:
        """With several processes on a machine with GPUs, each takes its own."""
        if self.size > 1 and asked in ("auto", "cuda") and torch.cuda.is_available():
            return f"cuda:{int(os.environ['LOCAL_RANK']) % torch.cuda.device_count()}"
        return asked

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """The others wait for the leader's block, and then find what it put in the cache."""
        if not self.leads:
            self.wait()
        yield
        if self.leads:
            self.wait()

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()

    def broadcast(self, content: bytes, rank: int = 0) -> bytes:
        """One member's bytes, for all."""
        if self.size == 1:
            return content
        length = torch.tensor(len(content))
        distributed.broadcast(length, rank)
        buffer = bytearray(content if rank == self.rank else int(length))
        if buffer:
            distributed.broadcast(torch.frombuffer(buffer, dtype=torch.uint8), rank)
        return bytes(buffer)

    def follow(self, tensor: torch.Tensor) -> None:
        """Take the leader's values."""
        if self.size > 1 and tensor.numel():
            distributed.broadcast(tensor, 0)

    def average(self, tensors: Sequence[torch.Tensor]) -> None:
        """Replace each tensor by its mean over the team."""
        if self.size > 1 and tensors:
            flat = torch.cat([tensor.flatten() for tensor in tensors]) / self.size
            distributed.all_reduce(flat)
            for tensor, mean in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
                tensor.copy_(mean.view(tensor.shape))

    def gather(self, values: list[Any]) -> list[Any]:
        """Everyone's values for their `share`, in order. They travel as JSON, not as pickles."""
        if self.size == 1:
            return values
        merged: dict[int, Any] = {}
        for rank in range(self.size):
            text = self.broadcast(json.dumps(values).encode(), rank)
            merged |= {rank + i * self.size: value for i, value in enumerate(json.loads(text))}
        return [merged[index] for index in sorted(merged)]


@contextmanager
def join_team() -> Iterator[Team]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Team()
        return
    distributed.init_process_group("gloo", timeout=timedelta(hours=24))
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
