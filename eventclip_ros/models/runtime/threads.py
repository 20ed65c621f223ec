"""How the processor's cores are put to use. A frame shared among them costs a third more."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

_Item = TypeVar("_Item")
_Made = TypeVar("_Made")

# More would mostly wait for Python's lock.
_MOST_WORKERS = 4


def use_threads(count: int) -> None:
    """For the calling thread, and for those that have not used torch yet."""
    if count != torch.get_num_threads():
        torch.set_num_threads(count)


@contextmanager
def _restoring_threads() -> Iterator[int]:
    count = torch.get_num_threads()
    try:
        yield count
    finally:
        torch.set_num_threads(count)


def fewest_threads(work: Callable[[], None], within_s: float) -> int:
    """That do the work in time, or else all. It goes by CPU time, which other load leaves alone."""
    with _restoring_threads() as available:
        use_threads(1)
        work()
        started_s = time.thread_time()
        work()
        return min(math.ceil((time.thread_time() - started_s) / within_s) or 1, available)


def side_by_side(make: Callable[[_Item], _Made], items: Sequence[_Item]) -> Iterator[_Made]:
    """As `map`, with torch's threads divided among several items at a time."""
    if (workers := min(torch.get_num_threads(), _MOST_WORKERS, len(items))) <= 1:
        yield from map(make, items)
        return
    with _restoring_threads() as available:
        pool = ThreadPoolExecutor(
            workers, initializer=use_threads, initargs=(available // workers,)
        )
        coming: deque[Future[_Made]] = deque()
        try:
            for item in items:
                coming.append(pool.submit(make, item))
                if len(coming) > 4 * workers:
                    yield coming.popleft().result()
            while coming:
                yield coming.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
