import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from rosbags.rosbag2 import Reader

from eventclip_ros.events.packets.decoder import PacketDecoder
from eventclip_ros.events.packets.packet import parse_packet
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.summary import summarise
from eventclip_ros.support.errors import RecordingError
from support.events import all_events, rows

BAGS = ["evt3_vga", "libcaer_cmp_mcap", "libcaer_rollover", "mono_old_type"]


FILES = [
    "evt3_vga_ros1.bag", "evt2_vga.raw", "evt3_hd.raw", "davis346.aedat4", "qvga.aedat4",
    "davis240_v2.aedat", "dvs.es", "slider_depth.txt", "ncars.dat", "ncaltech_face.bin",
]  # fmt: skip


@pytest.mark.parametrize("name", BAGS + FILES)
def test_a_real_recording_gives_its_reference_values(data, name):
    expected = json.loads((data / "recordings/expected.json").read_text())[name]
    summary = asdict(summarise(open_recording(data / "recordings" / name)))
    assert {key: summary[key] for key in expected} == expected


def split(packet, size):
    """Smaller packets with the same events."""
    data, time_words = bytes(packet.data), {}
    for start in range(0, len(data), size):
        part = data[start : start + size]
        yield replace(packet, data=b"".join(time_words.values()) + part)
        if packet.encoding == "libcaer_cmp":  # Its time restarts in each packet.
            pairs = (part[i : i + 2] for i in range(0, len(part), 2))
            time_words |= {pair[1] >> 4: pair for pair in pairs if pair[1] >> 4 < 2}


@pytest.mark.parametrize("size", [104, 1000])
@pytest.mark.parametrize("name", BAGS)
def test_a_real_bag_decodes_the_same_however_its_packets_are_split(data, name, size):
    folder = data / "recordings" / name
    (file,) = (file for file in folder.iterdir() if file.suffix != ".yaml")
    with Reader(file) as reader:
        parts = [p for *_, message in reader.messages() for p in split(parse_packet(message), size)]
    decoder = PacketDecoder()
    events = all_events(decoder.decode(replace(part, seq=seq)) for seq, part in enumerate(parts))
    assert rows(events) == rows(all_events(open_recording(folder).chunks()))
    assert decoder.counts.restarts == 0


def test_aedat4_comes_with_its_frames(data):
    images = list(open_recording(data / "recordings/davis346.aedat4").pictures())
    assert [picture.pixels().shape for picture in images] == [(260, 346)] * 4


def test_event_stream_rows_count_from_the_top_as_faerys_own_stream_has_them(data):
    import faery

    path = data / "recordings/dvs.es"
    theirs = faery.events_stream_from_file(path).to_array()
    assert all_events(open_recording(path).chunks()).y.tolist() == theirs["y"].tolist()


@pytest.mark.parametrize(
    "name",
    ["evt3_vga/test_events_1.db3", "libcaer_cmp_mcap/test_events_2_0.mcap", *FILES[:3], *FILES[4:]],
)
def test_what_is_whole_of_a_cut_off_recording_is_read_with_a_warning(data, name, tmp_path, caplog):
    whole, cut = data / "recordings" / name, tmp_path / name.split("/")[-1]
    content = whole.read_bytes()
    length = len(content) * 3 // 4 // 40 * 40 + 3
    if whole.suffix == ".txt":
        length = content.index(b"\n", length) + 9
    cut.write_bytes(content[:length])
    events, everything = (all_events(open_recording(path).chunks()) for path in (cut, whole))
    assert 0.4 * len(everything) < len(events) < len(everything)
    assert rows(events) == rows(everything[: len(events)])
    # An .es file has no fixed records, so a cut leaves no sign in it.
    assert f"cut off: read {len(events):,} events" in caplog.text or whole.suffix == ".es"


@pytest.mark.parametrize(
    "name", ["libcaer_cmp_mcap/test_events_2_0.mcap", "evt3_vga/test_events_1.db3", *FILES]
)
def test_a_damaged_file_is_read_or_refused_by_name(data, name, tmp_path):
    content = np.fromfile(data / "recordings" / name, np.uint8)[:200_000]
    random, path = np.random.default_rng(0), tmp_path / name.split("/")[-1]
    for reach in (30, 300, 3000, 200_000) * 4:
        damaged = content.copy()
        damaged[random.integers(min(reach, len(content)), size=5)] = random.integers(256, size=5)
        damaged.tofile(path)
        try:
            for chunk in open_recording(path).chunks():
                assert (chunk.events.x < chunk.sensor.width).all()
                assert (chunk.events.y < chunk.sensor.height).all()
        except RecordingError as error:
            assert str(path) in str(error)  # noqa: PT017
