"""How the processor's cores are put to use. A frame shared among them costs a third more."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.support.progress import tracked

_Item = TypeVar("_Item")
_Made = TypeVar("_Made")

# More would mostly wait for Python's lock.
_MOST_WORKERS = 4


def use_threads(count: int) -> None:
    """For the calling thread, and for those that have not used torch yet."""
    if count != torch.get_num_threads():
        torch.set_num_threads(count)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    use_threads(count)
    try:
        yield
    finally:
        use_threads(before)


def fewest_threads(work: Callable[[], None], within_s: float) -> int:
    """That do the work in time, or else all. It goes by CPU time, which other load leaves alone."""
    available = torch.get_num_threads()
    with using_threads(1):
        work()
        started_s = time.thread_time()
        work()
        return min(math.ceil((time.thread_time() - started_s) / within_s) or 1, available)


def side_by_side(
    what: str,
    make: Callable[[_Item], _Made],
    items: Sequence[_Item],
    runtime: Runtime,
    *,
    shown: bool = True,
) -> list[_Made]:
    """On a CPU, torch's threads are divided among several items at a time. Shows the progress."""
    available = torch.get_num_threads()
    if (workers := min(available, _MOST_WORKERS, len(items))) < 2 or runtime.device.type != "cpu":
        return [make(item) for item in tracked(what, items, shown=shown)]
    pool = ThreadPoolExecutor(workers, initializer=use_threads, initargs=(available // workers,))
    try:
        coming = [pool.submit(make, item) for item in items]
        return [each.result() for each in tracked(what, coming, shown=shown)]
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(available)
