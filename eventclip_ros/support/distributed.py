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


class World(NamedTuple):
    """This process's place among its peers."""

    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def share(self, items: Sequence[_Item]) -> Sequence[_Item]:
        return items[self.rank :: self.size]

    def device(self, asked: str) -> str:
        """With several processes on a machine with GPUs, each takes its own."""
        if self.size > 1 and asked in ("auto", "cuda") and torch.cuda.is_available():
            return f"cuda:{int(os.environ['LOCAL_RANK']) % torch.cuda.device_count()}"
        return asked

    @contextmanager
    def main_first(self) -> Iterator[None]:
        """The others wait for the main process's block, and then find what it put in the cache."""
        if not self.is_main:
            self.wait()
        yield
        if self.is_main:
            self.wait()

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()

    def broadcast(self, content: bytes, rank: int = 0) -> bytes:
        """One process's bytes, for all."""
        if self.size == 1:
            return content
        length = torch.tensor(len(content))
        distributed.broadcast(length, rank)
        buffer = bytearray(content if rank == self.rank else int(length))
        if buffer:
            distributed.broadcast(torch.frombuffer(buffer, dtype=torch.uint8), rank)
        return bytes(buffer)

    def follow(self, tensor: torch.Tensor) -> None:
        """Take the main process's values."""
        if self.size > 1 and tensor.numel():
            distributed.broadcast(tensor, 0)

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
def join_world() -> Iterator[World]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield World()
        return
    distributed.init_process_group("gloo", timeout=timedelta(hours=24))
    try:
        yield World(distributed.get_rank(), distributed.get_world_size())
        # Gloo's threads abort the process if they let go of a tensor while Python is ending.
        distributed.barrier()
    finally:
        distributed.destroy_process_group()
