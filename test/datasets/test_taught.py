import tracemalloc

from eventclip_ros.datasets import taught
from eventclip_ros.events.events import Chunk
from eventclip_ros.spec.settings import WindowerSettings
from support.events import SMALL, shape_events


def test_a_lesson_holds_few_events_in_memory_whatever_the_cameras_rate(monkeypatch):
    monkeypatch.setattr(taught, "_MOST_EVENTS", 50_000)
    events = shape_events(20_000, seconds=0.005)
    list(taught.moving_examples([Chunk.of(events, SMALL)], WindowerSettings()))
    chunks = (Chunk.of(events.shifted(5000 * n), SMALL) for n in range(200))
    tracemalloc.start()
    sizes = [len(shot.events) for shot in taught.moving_examples(chunks, WindowerSettings())]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sizes == [50_000, 50_000]
    assert peak < 10e6  # All of a half second would take 26 MB.
