import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventclip_ros.recordings.formats import READERS, open_recording
from eventclip_ros.support.errors import RecordingError
from support.events import all_events, rows


def read(path, content):
    path.write_bytes(content)
    return rows(all_events(open_recording(path).chunks()))


def evt2_word(kind, low=0, x=0, y=0):
    return kind << 28 | low << 22 | x << 11 | y


@pytest.mark.parametrize(("order", "swapped"), [("little", False), ("legacy", True)])
def test_evt21_masks_expand_in_either_order_of_halves(tmp_path, order, swapped):
    pairs = [
        (1, evt2_word(1)),
        (0, 8 << 28 | 5),
        (1 << 31 | 5, evt2_word(1, 9, 64, 7)),
        (9, evt2_word(10)),
    ]
    body = b"".join(struct.pack("<II", *pair[:: -1 if swapped else 1]) for pair in pairs)
    header = f"% format EVT21;endianness={order};height=320;width=320\n% end\n".encode()
    assert read(tmp_path / "a.raw", header + body) == [(x, 7, 1, 5 * 64 + 9) for x in (64, 66, 95)]


def test_evt2_time_counts_on_past_its_wrap_and_data_may_begin_with_the_headers_mark(tmp_path):
    words = [8 << 28 | 0xFFFFF25, evt2_word(0, 1, 2, 3), 8 << 28 | 10, evt2_word(1, 1, 2, 3)]
    decoded = read(tmp_path / "a.raw", b"% evt 2.0\n" + struct.pack("<4I", *words))
    assert decoded == [(2, 3, 0, 0xFFFFF25 * 64 + 1), (2, 3, 1, 2**34 + 641)]


def test_dat_time_counts_on_past_32_bits(tmp_path):
    body = struct.pack("<4I", 2**32 - 1, 1 << 28 | 3 << 14 | 2, 4, 0)
    assert read(tmp_path / "a.dat", b"% Version 2\n\x0c\x08" + body) == [
        (2, 3, 1, 2**32 - 1),
        (0, 0, 0, 2**32 + 4),
    ]


def test_atis_overflow_rows_move_the_time_on(tmp_path):
    content = bytes([1, 2, 0x80, 0, 5, 0, 240, 0, 0, 0, 3, 4, 0, 0, 6])
    assert read(tmp_path / "a.bin", content) == [(1, 2, 1, 5), (3, 4, 0, 8198)]


@pytest.mark.parametrize(
    ("chip", "address", "event"),
    [
        ("DAVIS346B", 2 << 22 | 1 << 12 | 1 << 11, (344, 257, 1, 9)),
        ("DVS128", 2 << 8 | 1 << 1, (126, 125, 1, 9)),
    ],
)
def test_aedat2_is_turned_upright(tmp_path, chip, address, event):
    header = f"#!AER-DAT2.0\r\n# AEChip: eu.chips.{chip}\r\n".encode()
    assert read(tmp_path / "a.aedat", header + struct.pack(">4I", 1 << 31, 8, address, 9)) == [
        event
    ]


STARTS = [
    b"", b"% evt 2.0\n", b"% evt 2.1\n", b"% evt 3.0\n", b"% Version 2\n\0\x08", b"#ROSBAG V2.0\n",
    b"#!AER-DAT2.0\n# AEChip: DAVIS240\n", b"\x89MCAP0\r\n", b"\x93NUMPY\x01\x00", b"1 2 3 1\n",
]  # fmt: skip


@pytest.mark.parametrize("suffix", READERS)
@given(start=st.sampled_from(STARTS), rest=st.binary(max_size=300))
def test_arbitrary_bytes_are_read_or_refused(tmp_path, suffix, start, rest):
    try:
        events = read(tmp_path / f"a{suffix}", start + rest)
    except RecordingError as error:
        assert f"a{suffix}" in str(error)  # noqa: PT017
    else:
        assert all(x < 2048 and y < 2048 and on in (0, 1) for x, y, on, _ in events)
