"""Reads a stream on a second thread, while the first works on what was read before."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from eventclip_ros.events.events import Chunk

_MOST_CHUNKS = 256
_MOST_EVENTS = 250_000


def read_ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """The same chunks, and after them the same error. At most two batches are held."""

    def fetch() -> tuple[list[Chunk], BaseException | None]:
        batch: list[Chunk] = []
        events = 0
        try:
            while len(batch) < _MOST_CHUNKS and events < _MOST_EVENTS:
                batch.append(next(chunks))
                events += len(batch[-1].events)
        except Exception as end:
            return batch, end
        return batch, None

    with ThreadPoolExecutor(1) as reader:
        batch, end = reader.submit(fetch).result()
        while end is None:
            coming = reader.submit(fetch)
            yield from batch
            batch, end = coming.result()
    yield from batch
    if not isinstance(end, StopIteration):
        raise end
