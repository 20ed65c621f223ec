import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from eventclip_ros.events.events import Chunk, Events
from eventclip_ros.events.packets.decoder import PacketDecoder
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.events.slicing.by_count import slice_by_count
from eventclip_ros.events.slicing.by_tick import TickSlicer
from support.events import SMALL, all_events, chunks_of, random_events, rows

cuts = st.lists(st.integers(0, 400), max_size=12)


@given(st.integers(1, 400), st.integers(1, 90), st.integers(1000, 400_000), cuts)
def test_each_tick_has_the_newest_young_events_wherever_chunks_end(total, count, max_age_us, cuts):
    events = random_events(total, seed=total)
    cutter = TickSlicer(tick_us=70_000, count=count, max_age_us=max_age_us)
    got = [(t, rows(w)) for chunk in chunks_of(events, SMALL, cuts) for t, w in cutter.push(chunk)]
    t_us = events.t_us
    ticks = range(t_us[0] + 70_000, t_us[-1] + 1, 70_000)
    assert got == [(t, rows(events[(t_us < t) & (t_us >= t - max_age_us)][-count:])) for t in ticks]


def test_time_in_a_window_never_falls():
    events = Events.of([0] * 5, [0] * 5, [1] * 5, [0, 5000, 2000, 6000, 10_000])
    cutter = TickSlicer(tick_us=10_000, count=9, max_age_us=10**6)
    ((_, window),) = (
        tick for chunk in chunks_of(events, SMALL, [2]) for tick in cutter.push(chunk)
    )
    assert window.t_us.tolist() == [0, 5000, 5000, 6000]


def test_time_words_alone_let_the_window_run_empty():
    cutter = TickSlicer(tick_us=100_000, count=99, max_age_us=250_000)
    still = Chunk(random_events(50, seconds=0.01), SMALL, 0, 450_000, 0)
    assert [len(window) for _, window in cutter.push(still)] == [50, 50, 0, 0]


def test_a_jump_of_years_takes_few_ticks():
    events = Events.of([0, 0], [0, 0], [1, 1], [0, 10**15])
    ticks = list(
        TickSlicer(tick_us=100_000, count=9, max_age_us=500_000).push(Chunk.of(events, SMALL))
    )
    assert len(ticks) < 10
    assert ticks[-1][0] == 10**15


@given(st.integers(1, 400), st.integers(1, 150), cuts)
def test_runs_follow_the_papers_rule_wherever_chunks_end(total, count, cuts):
    events = random_events(total, seed=total)
    expected = [events[start : start + count] for start in range(0, total - count + 1, count)]
    if total % count > count / 2 or total < count:
        expected.append(events[-count:])
    runs = slice_by_count((c.events for c in chunks_of(events, SMALL, cuts)), count=count, most=400)
    assert list(map(rows, runs)) == list(map(rows, expected))


def test_runs_of_a_long_recording_are_spread_evenly_in_bounded_memory():
    parts = (random_events(10_000, start_us=second * 10**6) for second in range(1000))
    tracemalloc.start()
    windows = slice_by_count(parts, count=10_000, most=4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.allclose([w.t_us[0] / 1e6 for w in windows], [125, 375, 625, 875], atol=64)
    assert peak < 5e6


def test_packets_of_a_loop_make_one_stream_with_every_event():
    events, stream, decoder = (
        random_events(40_000, seconds=0.02),
        Packetizer(start_ns=0),
        PacketDecoder(),
    )
    chunks = chunks_of(events, SMALL, [10, 30_000])
    packets = [*stream.play(chunks), *stream.pause(SMALL, 20_000_000), *stream.play(chunks)]
    decoded = all_events(map(decoder.decode, packets))
    first = events.shifted(-int(events.t_us[0]))
    assert rows(decoded) == rows(first) + rows(first.shifted(int(first.t_us[-1]) + 20_000_000))
    assert (decoder.counts.lost_packets, decoder.counts.restarts) == (0, 0)
