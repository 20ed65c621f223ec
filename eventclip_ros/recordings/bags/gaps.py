"""Tells a still scene from a silent camera, in a bag whose driver sends nothing in either."""

from collections.abc import Iterator
from dataclasses import replace

from eventclip_ros.events.events import GAP_US, Chunk, Events

_EVERY_NS = 50_000_000


def with_signs_of_life(chunks: Iterator[Chunk], signs_ns: Iterator[int]) -> Iterator[Chunk]:
    """The chunks, with empty ones wherever the camera gave a sign during a gap between them.

    The signs are not read unless there is a gap.
    """
    last, sign_ns = None, None
    for chunk in chunks:
        if last and not chunk.restarted and chunk.stamp_ns - last.end_ns > 1000 * GAP_US:
            while (sign_ns := sign_ns or next(signs_ns, 1 << 63)) < chunk.stamp_ns:
                t_us = last.end_us + (sign_ns - last.end_ns) // 1000
                if sign_ns - last.end_ns >= _EVERY_NS and t_us < chunk.start_us:
                    times = {"start_us": t_us, "end_us": t_us, "stamp_ns": sign_ns}
                    yield (last := replace(last, events=Events.empty(), restarted=False, **times))  # type: ignore[arg-type]
                sign_ns = None
        yield (last := chunk)
