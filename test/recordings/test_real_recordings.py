import json
from dataclasses import asdict, replace

import pytest
from rosbags.rosbag2 import Reader

from eventclip_ros.events.decoder import PacketDecoder
from eventclip_ros.events.packet import parse_packet
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.summary import summarise
from support.events import all_events, rows

BAGS = ["evt3_vga", "libcaer_cmp_mcap", "libcaer_rollover", "mono_old_type"]


@pytest.mark.parametrize("name", [*BAGS, "ncaltech_face.bin"])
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
