import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventclip_ros.events.packets.decoder import CODECS, PacketDecoder
from eventclip_ros.events.packets.evt3 import encode_evt3
from eventclip_ros.events.packets.packet import Packet, parse_packet
from eventclip_ros.support.errors import PacketError
from support.events import SMALL, decode, random_events, rows, words


def word_lists(kinds):
    value = st.integers(0, 70) | st.integers(2048, 2110) | st.integers(0, 4095)
    return st.lists(st.tuples(st.sampled_from(kinds), value), max_size=120)


def on_sensor(events):
    return [e for e in events if e[0] < SMALL.width and e[1] < SMALL.height]


def plain_evt3(pairs):
    events, y, base, polarity, high, low = [], 9999, 9999, 0, None, None
    for kind, value in pairs:
        if kind == 8:
            high = value if high is None else high - 64 + (value - high + 64) % 4096
        elif kind == 6 and high is not None:
            low = value
        elif kind == 0:
            y = value & 2047
        elif low is None:
            continue
        elif kind == 2:
            events.append((value & 2047, y, value >> 11, high * 4096 + low))
        elif kind == 3:
            base, polarity = value & 2047, value >> 11
        elif kind in (4, 5):
            bits = 12 if kind == 4 else 8
            events += [
                (base + i, y, polarity, high * 4096 + low) for i in range(bits) if value >> i & 1
            ]
            base += bits
    return on_sensor(events)


def plain_libcaer_cmp(pairs, base_us):
    events, x, base, polarity, time = [], 9999, 9999, 0, [0, 0]
    for kind, value in pairs:
        t_us = base_us + time[0] * 4096 + time[1]
        if kind in (0, 1):
            time[kind] = value
        elif kind == 2:
            x = value & 2047
        elif kind == 3:
            events.append((x, value & 2047, value >> 11, t_us))
        elif kind == 4:
            base, polarity = value & 2047, value >> 11
        elif kind == 5:
            events += [(x, base + i, polarity, t_us) for i in range(8) if value >> i & 1]
            base += 8
    return on_sensor(events)


@given(word_lists([0, 2, 2, 3, 4, 5, 6, 8, 10, 13]), st.lists(st.integers(0, 120), max_size=5))
def test_evt3_equals_a_plain_decoder_wherever_packets_end(pairs, cuts):
    edges = [0, *sorted(cuts), 120]
    payloads = [words(*pairs[edges[i] : edges[i + 1]]) for i in range(len(edges) - 1)]
    assert decode("evt3", *payloads) == plain_evt3(pairs)


@given(word_lists([0, 1, 2, 3, 3, 4, 5, 9]))
def test_libcaer_cmp_equals_a_plain_decoder(pairs):
    decoded = decode("libcaer_cmp", words(*pairs), time_base_ns=5 * 10**15)
    assert decoded == plain_libcaer_cmp(pairs, 5 * 10**12)


def test_evt3_time_counts_on_past_24_31_and_32_bits():
    times = [step * 10_000_000 for step in range(440)]
    pairs = [pair for t in times for pair in ((8, t >> 12 & 4095), (6, t & 4095), (0, 1), (2, 1))]
    assert [event[3] for event in decode("evt3", words(*pairs))] == times


def test_evt3_high_word_stepping_back_is_no_wrap():
    data = words((8, 100), (6, 0), (0, 1), (2, 1), (8, 98), (6, 0), (2, 1))
    assert [event[3] for event in decode("evt3", data)] == [100 << 12, 98 << 12]


@pytest.mark.parametrize("cut", [0, 8, 16, 24])
def test_libcaer_time_wraps_within_and_between_packets(cut):
    data = b"".join(struct.pack("<Ii", 3 << 17 | 4 << 2 | 2, t) for t in (2**31 - 2, 1, 5))
    decoded = decode("libcaer", data[:cut], data[cut:], time_base_ns=7000)
    assert decoded == [(3, 4, 1, 7 + 2**31 + t) for t in (-2, 1, 5)]


def test_mono_adds_nanoseconds_to_the_time_base():
    data = struct.pack("<QQ", 1 << 63 | 4 << 48 | 3 << 32 | 1600, 2**32 - 1)
    decoded = decode("mono", data, time_base_ns=2**32 * 1000 + 500)
    assert decoded == [(3, 4, 1, 2**32 + 2), (0, 0, 0, 2**32 + 4_294_967)]


@given(st.integers(0, 500), st.integers(0, 2**24 - 1))
def test_encoded_events_decode_to_themselves(count, start_us):
    events = random_events(count, seconds=0.05, seed=count, start_us=start_us)
    assert decode("evt3", encode_evt3(events, start_us, start_us + 50_000)) == rows(events)


@pytest.mark.parametrize("encoding", CODECS)
@given(st.lists(st.tuples(st.binary(max_size=200), st.integers(0, 9), st.integers(0, 2**64 - 1))))
def test_arbitrary_bytes_give_only_events_on_the_sensor(encoding, packets):
    decoder = PacketDecoder()
    for data, seq, time_ns in packets:
        if chunk := decoder.decode(Packet(encoding, data, SMALL, seq, time_ns >> 3, time_ns)):
            assert rows(chunk.events) == on_sensor(rows(chunk.events))
            assert set(chunk.events.on.tolist()) <= {0, 1}


@given(st.binary(max_size=90))
def test_an_arbitrary_message_is_parsed_or_refused(body):
    try:
        assert len(parse_packet(b"\x00\x01\x00\x00" + body).data) <= len(body)
    except PacketError as error:
        assert "header" in str(error)  # noqa: PT017
