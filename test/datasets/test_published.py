"""Small copies of the published sets' layouts. The sets themselves are not at hand."""

import json
import struct

import numpy as np
import pytest
from PIL import Image

from eventclip_ros.datasets.folders import find_dataset
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.pictures import spread_pictures
from eventclip_ros.support.errors import RecordingError
from support.events import all_events, random_events, rows

HEADER = b"#!AER-DAT3.1\r\n#Format: RAW\r\n#Source 1: DVS128\r\n#!END-HEADER\r\n"


def packet(events, kind=1, overflows=0, valid=1):
    x, y, on, t_us = (column.astype(np.uint32) for column in events.columns)
    words = np.stack([x << 17 | y << 2 | on << 1 | valid, t_us], 1)
    return struct.pack("<HHIIIIII", kind, 1, 8, 4, overflows, *[len(x)] * 3) + words.tobytes()


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def listing(root, split="train"):
    return [(s.path.name, s.label) for s in find_dataset(root, (split,)).samples]


def test_aedat_3_skips_other_packets_and_invalid_events_and_survives_a_cut(tmp_path, caplog):
    events = random_events(50)
    packets = (
        packet(events)
        + packet(events, kind=0)
        + packet(events, valid=0)
        + packet(events, overflows=1)
    )
    write(tmp_path, {"a.aedat": HEADER + packets + packet(events)[:-9]})
    chunks = list(open_recording(tmp_path / "a.aedat").chunks())
    assert chunks[0].sensor == (128, 128)
    assert rows(all_events(chunks)) == rows(events) + rows(events.shifted(1 << 31))
    assert "cut off" in caplog.text


def test_dvs128_gesture_is_cut_by_its_label_files(tmp_path):
    events = random_events(1000, seconds=3)
    write(tmp_path / "DvsGesture", {
        "trials_to_train.txt": "user01_led.aedat\n\n",
        "trials_to_test.txt": "user24_led.aedat\n",
        "gesture_mapping.csv": "action,label\nhand_clapping,1\nright_arm_clockwise ,4\n",
        "user01_led.aedat": HEADER + packet(events),
        "user01_led_labels.csv": "class,startTime_usec,endTime_usec\r\n"
        "4,500000,1000000\r\n1,2000000,2900000\r\n",
    })  # fmt: skip
    first, second = find_dataset(tmp_path, ("train",)).samples
    assert (first.label, second.label) == ("right_arm_clockwise", "hand_clapping")
    inside = events[(events.t_us >= 500_000) & (events.t_us < 1_000_000)]
    assert rows(all_events(first.open().chunks())) == rows(inside)
    with pytest.raises(RecordingError, match=r"names user24_led\.aedat"):
        find_dataset(tmp_path, ("test",))


def test_hardvs_has_its_names_and_its_frames_in_their_order(tmp_path):
    name = "dvSave-2021_09_01_08_19_21 (2)"
    write(tmp_path, {
        "train_label.txt": f"action_116/{name} 4 115\n",
        "test_label.txt": "action_001/dvSave-1 9 0\n",
        "HARDVS_300_class.txt": "Action001-L type clamp back\nAction116 - jumping jack\n",
        "events/action_001/dvSave-1.npz": "",
        f"events/action_116/{name}/{name}.npz": "",
        f"rgb/action_116/{name}/{name}_aps/.keep": "",
    })  # fmt: skip
    x, y, p, t = random_events(99).columns
    np.savez(tmp_path / f"events/action_116/{name}/{name}.npz", x=x, y=y, p=p, t=t)
    for number in (5, 10, 0):
        Image.new("L", (4, 4), number).save(
            tmp_path / f"rgb/action_116/{name}/{name}_aps/{number}.png"
        )
    assert listing(tmp_path, "test") == [("dvSave-1.npz", "L type clamp back")]
    (sample,) = find_dataset(tmp_path, ("train",)).samples
    assert sample.label == "jumping jack"
    assert [pixels.max() for pixels in spread_pictures(sample.open(), 5)] == [0, 5, 10]


@pytest.mark.parametrize(
    ("lists", "line", "file", "more", "label"),
    [
        (
            ("Poker_Event_list/train_label", "Poker_Event_list/test_label"),
            "Whale/7 12 100",
            "Poker_Event/Whale/7.aedat4",
            {"Poker_Event/K/7.aedat4": ""},
            "Whale",
        ),
        (
            ("PAF_train", "PAF_val"),
            r"E:\PAF\get up\li_2.1.aedat",
            "get up/li_2.1.aedat",
            {},
            "get up",
        ),
        (
            ("SeAct_train", "SeAct_val"),
            "/d/DVS Semantic Action/m3-xu/xu1020-2023_08.aedat4",
            "m3-xu/xu1020-2023_08.aedat4",
            {"SeAct.json": json.dumps({" kick": 1020})},
            "kick",
        ),
        (
            ("train", "test"),
            "../DVS-action-data-npy/A62P20C3-2021.npy 22",
            "A62P20C3-2021.npy",
            {},
            "tai chi",
        ),
    ],
)
def test_listed_recordings_are_found_whatever_path_their_authors_had(
    tmp_path, lists, line, file, more, label
):
    write(tmp_path, {f"{lists[0]}.txt": line, f"{lists[1]}.txt": line, file: "", **more})
    assert listing(tmp_path) == listing(tmp_path, "test") == [(file.rpartition("/")[2], label)]


def test_a_test_split_has_the_classes_that_it_lacks(tmp_path):
    names = json.dumps({"kick": 1020, "wave": 1021, "sit": 1022})
    files = {
        "SeAct_train.txt": "a1020-1.aedat4",
        "SeAct_val.txt": "a1021-1.aedat4",
        "SeAct.json": names,
    }
    write(tmp_path, files | {"a1020-1.aedat4": "", "a1021-1.aedat4": ""})
    assert find_dataset(tmp_path, ("test",)).labels == ("kick", "sit", "wave")
