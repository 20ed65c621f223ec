from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventclip_ros.events.clock import HostClock
from eventclip_ros.events.events import Events
from eventclip_ros.events.packets.decoder import PacketDecoder
from eventclip_ros.events.packets.evt3 import encode_evt3
from eventclip_ros.events.packets.packet import Packet
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import PacketError
from support.events import SMALL, rows, words

DATE_NS = 1_700_000_000 * 10**9


def packet(seq, t_us, sensor=SMALL):
    data = encode_evt3(Events.of([1], [2], [1], [t_us]), t_us, t_us)
    return Packet("evt3", data, sensor, seq, DATE_NS + t_us * 1000)


def test_losses_are_counted_and_a_small_step_back_is_no_restart():
    decoder = PacketDecoder()
    chunks = [decoder.decode(packet(*p)) for p in ((10, 50_000), (12, 58_000), (14, 55_000))]
    assert [int(chunk.events.t_us[0]) for chunk in chunks] == [50_000, 58_000, 55_000]
    assert (decoder.counts.lost_packets, decoder.counts.restarts) == (2, 0)


def test_events_after_a_loss_wait_for_their_own_time_and_row():
    decoder = PacketDecoder()
    decoder.decode(packet(0, 0))
    data = words((2, 5), (8, 3), (6, 7), (2, 6), (0, 9), (2, 7))
    chunk = decoder.decode(Packet("evt3", data, SMALL, 2, DATE_NS + 12_000_000))
    assert rows(chunk.events) == [(7, 9, 0, 3 * 4096 + 7)]


@pytest.mark.parametrize("gap_s", [1, 9, 16.7, 17, 100, 5000])
def test_stamps_tell_how_many_wraps_a_loss_hid(gap_s):
    decoder, t_us = PacketDecoder(), 1000 + int(gap_s * 1e6)
    decoder.decode(packet(0, 1000))
    assert decoder.decode(packet(50, t_us)).events.t_us[0] == t_us


@pytest.mark.parametrize(
    "after", [packet(0, 7_990_000), packet(6, 1000), packet(6, 8_004_000, Sensor(32, 32))]
)
def test_a_loop_or_another_size_is_a_restart_and_no_wrap(after):
    decoder = PacketDecoder()
    assert not decoder.decode(packet(5, 8_000_000)).restarted
    chunk = decoder.decode(after)
    assert chunk.restarted
    assert chunk.start_us * 1000 == after.stamp_ns - DATE_NS


def test_a_repeated_packet_counts_once_but_a_driver_without_seq_is_heard():
    decoder = PacketDecoder()
    chunks = [decoder.decode(p) for p in (packet(0, 10), packet(0, 10), packet(0, 20))]
    assert [chunk is not None for chunk in chunks] == [True, False, True]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Packet("evt9", b"", SMALL, 1), "evt9"),
        (Packet("evt3", b"", Sensor(0, 0), 1), "0x0"),
        (Packet("evt3", b"", Sensor(60000, 60000), 1), "60000x60000"),
        (Packet("evt3", bytes(5 << 20), SMALL, 1), "4 MiB"),
    ],
)
def test_a_bad_packet_is_refused_and_the_stream_goes_on(bad, cause):
    decoder = PacketDecoder()
    with pytest.raises(PacketError, match=cause):
        decoder.decode(bad)
    assert len(decoder.decode(packet(2, 20)).events) == 1
    assert decoder.counts.refused_packets == 1


def test_only_the_bad_words_of_a_packet_are_skipped():
    decoder = PacketDecoder()
    data = words((8, 0), (6, 0), (0, 1), (13, 0), (2, 999), (2, 3)) + b"\x01"
    assert rows(decoder.decode(Packet("evt3", data, SMALL)).events) == [(3, 1, 0, 0)]
    assert decoder.counts.skipped_words == 3


@pytest.mark.parametrize("drift", [-1e-4, 1e-4])
def test_stamps_stay_with_host_time_for_hours_of_drift_and_late_packets(drift):
    clock, worst_ns = HostClock(), 0
    for step in range(200_000):
        t_us = 3_000_000 + step * 50_000
        host_ns = DATE_NS + int(t_us * 1000 * (1 + drift))
        clock.observe(t_us, host_ns + step * 7 % 11 * 2_000_000)
        worst_ns = max(worst_ns, abs(clock.stamp_ns(t_us) - host_ns))
    assert worst_ns < 1_000_000


FAULTS = {
    "none": lambda own: [own],
    "lost": lambda own: [],
    "repeated": lambda own: [own, own],
    "cut": lambda own: [replace(own, data=own.data[:-3])],
    "empty": lambda own: [replace(own, data=b"")],
    "junk": lambda own: [replace(own, encoding="junk")],
    "other size": lambda own: [replace(own, sensor=Sensor(32, 32))],
    "restart": lambda own: [replace(own, seq=0, stamp_ns=1)],
}


@given(st.lists(st.sampled_from(["none"] * 20 + list(FAULTS)), max_size=60))
def test_runs_give_the_events_and_counts_of_their_single_packets(faults):
    packets = [p for n, fault in enumerate(faults) for p in FAULTS[fault](packet(n, 4000 * n))]

    def decoded(runs_of):
        decoder, chunks = PacketDecoder(), []
        for run in runs_of(decoder):
            with suppress(PacketError):
                chunks.extend(filter(None, [decoder.decode(*run)]))
        return rows(Events.join([chunk.events for chunk in chunks])), decoder.counts

    assert decoded(lambda d: d.runs(packets)) == decoded(lambda _: [[p] for p in packets])


def test_a_run_spans_a_tenth_of_a_second_at_most():
    runs = PacketDecoder().runs([packet(n, 4000 * n) for n in range(60)])
    assert [len(run) for run in runs] == [1, 25, 25, 9]
    unstamped = [replace(packet(n, 10**6 * n), stamp_ns=0) for n in range(5)]
    assert len(list(PacketDecoder().runs(unstamped))) == 5
