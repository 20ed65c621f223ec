"""Files as other people's tools write them."""

import gzip
import json
import struct
import zipfile
from dataclasses import asdict
from itertools import pairwise

import h5py
import numpy as np
import pytest
import scipy.io
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from eventclip_ros.recordings.files import arrays
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.recordings.summary import summarise
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import RecordingError
from support.bags import write_bag
from support.commands import eventclip
from support.events import SMALL, all_events, chunks_of, random_events, rows

SENSOR, COUNT, DATE_US = Sensor(346, 260), 2000, 1_700_000_000 * 10**6
X, Y, ON, _ = (own.astype(np.int64) for own in random_events(COUNT, SENSOR).columns)
X[:2], Y[:2], T = (0, 345), (0, 259), 100_001 + 197 * np.arange(COUNT)
ROWS = list(zip(*(own.tolist() for own in (X, Y, ON, T)), strict=True))


def read(path, **options):
    return rows(all_events(open_recording(path, ReadOptions(**options)).chunks()))


def sensor_of(path):
    return next(open_recording(path).chunks()).sensor


def lines(row, top="", order=ROWS):
    def line(x, y, p, t):
        return row.format(x=x, y=y, p=p, t=t, s=t / 1e6, up=259 - y, ns=1000 * t) + "\n"

    return top + "".join(line(*event) for event in order)


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_every_shared_case_gives_its_values_or_its_refusal(data):
    folder = data.parent / "cases"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if "refused" in expected or name == "time_in_ms.npy":
            with pytest.raises(RecordingError, match=expected.get("or_refused_naming", name)):
                summarise(open_recording(folder / name))
        else:
            found = asdict(summarise(open_recording(folder / name)))
            assert found | {k: v for k, v in expected.items() if k in found} == found, name


@pytest.mark.parametrize(
    ("times", "unit", "shift_us"),
    [(T, "us", 0), (T / 1e6, "s", 0), (1000 * T, "ns", 0), (1000 * (T + DATE_US), "ns", DATE_US)],
)
def test_the_unit_is_the_one_in_which_a_camera_could_have_given_the_times(
    tmp_path, times, unit, shift_us
):
    np.savez(path := tmp_path / "a.npz", x=X, y=Y, p=ON, t=times)
    assert open_recording(path).assumed_unit == unit
    assert read(path) == [(x, y, p, t + shift_us) for x, y, p, t in ROWS]


def test_a_unit_in_doubt_is_asked_for_and_one_that_is_taken_is_said(tmp_path):
    np.savez(path := tmp_path / "a.npz", x=X, y=Y, p=ON, t=T / 1e3)
    with pytest.raises(RecordingError, match=r"could be in ms or us.*--time-unit"):
        read(path)
    assert read(path, time_unit="ms") == ROWS
    assert (
        "taking us"
        in eventclip("info", written(tmp_path / "a.txt", lines("{t} {x} {y} {p}"))).stderr
    )


def test_a_long_pause_does_not_change_the_unit(tmp_path):
    np.savez(path := tmp_path / "a.npz", x=X, y=Y, p=ON, t=T + 10**8 * (T > 300_000))
    assert open_recording(path).assumed_unit == "us"


@pytest.mark.parametrize(
    "content",
    [
        lines("{x},{y},0,{ns},{p}", "x,y,ts.sec,ts.nanosec,polarity\n"),
        lines("0;{t};{p};{y};{x}", "secs;usecs;p;y;x\n"),
        lines("{s} {x} {y} {p}", "# Format: t x y p\n"),
        lines("{s} {x} {y} {p}", "# columns t x y p\n# made at 10:30\n"),
        lines("7 {x} {y} {p} {t}", "% The columns are: id x y p t\n"),
        lines(
            "{s} {x} {y} {p} 1",
            "# Format is time (float s), x, y, polarity (0=off, 1=on), signal/noise (1/0), "
            "see http://example.org\n",
        ),
        lines("{t} {x} {up} {p}", "# jAER DAVIS/DVS camera text file output\n"),
        lines("{t} {x} {y} {p}", "# pulse width 400, mount height 1200\n"),
        lines("{t} {x} {y} {p}", "# width 400 mm, height 1200 mm\n"),
        lines("{t} {x} {y} {p}", " " * 40_000 + "run 7\n"),
        lines("{t} {x}.25 {y}.4 {p}"),
        lines("{x},{y},{p},{t}") + "5,6,1,4938",
        lines("{t} {x} {y} {p}") + "0 0 0 0\n" * 500,
        lines(
            "{t} {x} {y} {p}",
            order=[e for at in range(0, COUNT, 50) for e in sorted(ROWS[at : at + 50])],
        ),
    ],
    ids=range(14),
)
def test_text_from_other_tools_gives_the_same_events_on_the_same_sensor(tmp_path, content):
    assert read(path := written(tmp_path / "a.txt", content)) == ROWS
    assert sensor_of(path) == SENSOR


def test_zipped_text_is_read_among_the_files_that_come_with_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("run/imu.txt", "__MACOSX/run/._events.txt"):
            archive.writestr(name, "1 2 3 4 5 6 7\n")
        archive.writestr("run/events.txt", content := lines("{s} {x} {y} {p}"))
    assert read(tmp_path / "a.zip") == ROWS
    assert read(written(tmp_path / "a.txt.gz", gzip.compress(content.encode()))) == ROWS


@pytest.mark.parametrize("by_us", [-(10**6), 10**6, -DATE_US])
@pytest.mark.parametrize("places", [[700, 701, 1500], [30, 1990]])
def test_a_few_stray_times_are_skipped(tmp_path, caplog, places, by_us):
    times = T + DATE_US
    times[places] += by_us
    np.savez(tmp_path / "a.npz", x=X, y=Y, p=ON, t=times)
    assert [t for *_, t in read(tmp_path / "a.npz")] == np.delete(times, places).tolist()
    assert f"Skipped {len(places)} events" in caplog.text


@pytest.mark.parametrize("layout", ["C", "F"])
def test_unsorted_frames_are_sorted_across_blocks(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(arrays, "BLOCK", 730)
    order = np.lexsort((X, np.arange(COUNT) // 50))
    np.save(tmp_path / "a.npy", np.asarray(np.c_[T, X, Y, ON][order], order=layout))
    chunks = list(open_recording(tmp_path / "a.npy").chunks())
    assert rows(all_events(chunks)) == ROWS
    assert max(len(chunk.events) for chunk in chunks) < 900


@pytest.mark.parametrize("p", [(2 * ON - 1).astype("u1"), (2 * ON - 1).astype("u8"), 255 * ON])
def test_polarity_may_be_an_unsigned_minus_one_or_a_grey_level(tmp_path, p):
    np.savez(tmp_path / "a.npz", x=X, y=Y, p=p, t=T)
    assert read(tmp_path / "a.npz") == ROWS


@pytest.mark.parametrize(
    "variables",
    [
        {"x": X, "y": Y, "ts": T, "pol": ON},
        {"TD": {"x": X + 1, "y": Y + 1, "ts": T, "p": ON + 1}, "EM": dict.fromkeys("xytp", Y)},
        {"aedat": {"data": {"polarity": {"x": X, "y": Y, "timeStamp": T, "polarity": ON}}}},
        {"events": np.c_[X + 1, Y + 1, T / 1e6, 2 * ON - 1]},
    ],
    ids=range(4),
)
def test_matlab_files_count_from_0_or_from_1(tmp_path, variables):
    scipy.io.savemat(tmp_path / "a.mat", variables)
    assert read(tmp_path / "a.mat") == ROWS


def hdf5(path, length=COUNT, **attributes):
    with h5py.File(path, "w") as file:
        file.attrs.update(attributes)
        for name, column in zip("xypt", (X, Y, ON, T), strict=True):
            file.create_dataset(f"events/{name}", (length,), "i8", chunks=(512,))[:COUNT] = column
    return path


@pytest.mark.parametrize(
    "size",
    [{"sensor_resolution": [300, 400]}, {"geometry": "400x300"}, {"width": 400, "height": 300.0}],
)
def test_hdf5_may_state_its_size(tmp_path, size):
    assert sensor_of(hdf5(tmp_path / "a.h5", **size)) == (400, 300)


def test_rows_that_were_only_reserved_are_no_events_and_beyond_the_limit_are_refused(tmp_path):
    assert read(hdf5(tmp_path / "a.h5", 10**10)) == ROWS
    with pytest.raises(RecordingError, match="claims 1,000,000,000,000 events"):
        read(hdf5(tmp_path / "b.h5", 10**12))


def aedat2(path, addresses, chip=""):
    header = "#!AER-DAT2.0\r\n" + (chip and f"# AEChip: {chip}\r\n")
    return written(path, header.encode() + np.c_[addresses, T].astype(">u4").tobytes())


DAVIS = (259 - Y) << 22 | (345 - X) << 12 | ON << 11


def test_aedat2_without_a_chips_name_is_told_by_its_bits(tmp_path):
    path, dvs128 = tmp_path / "a.aedat2", (127 - Y % 128) << 8 | (127 - X % 128) << 1 | 1 - ON
    assert read(aedat2(path, DAVIS)) == ROWS
    assert read(aedat2(path, (479 - Y) << 11 | (639 - X) << 1 | ON)) == ROWS
    assert read(aedat2(path, dvs128)) == [(x % 128, y % 128, p, t) for x, y, p, t in ROWS]


def test_aedat2_of_several_cameras_asks_which(tmp_path):
    path = aedat2(tmp_path / "a.aedat", DAVIS | np.arange(COUNT) % 2, "MultiDAVIS346BCameraChip")
    with pytest.raises(RecordingError, match="--topic one of: 0, 1"):
        read(path)
    assert read(path, topic="1") == ROWS[1::2]


@pytest.mark.parametrize(
    ("line", "size"),
    [("system_ID 21", (640, 480)), ("plugin_name hal_plugin_gen41_evk3", (1280, 720))],
)
def test_an_older_raw_header_gives_the_size_by_its_camera(tmp_path, line, size):
    content = f"% evt 2.0\n% {line}\n".encode() + struct.pack("<2I", 8 << 28, 1 << 28)
    assert sensor_of(written(tmp_path / "a.raw", content)) == size


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.bin", np.random.default_rng(0).bytes(5000), "another kind of .bin.*\n.*CeleX"),
        ("a.bin", np.c_[X, Y, T, ON].astype("f4").tobytes(), "another kind"),
        ("a.raw", b"% evt 4.0\n" + bytes(40), "EVT 4.0.*\n.*metavision_file_to_dat"),
        ("a.txt", "7" * 200_000, "line of over"),
    ],
    ids=range(4),
)
def test_what_cannot_be_read_is_named(tmp_path, name, content, cause):
    with pytest.raises(RecordingError, match=cause):
        read(written(tmp_path / name, content))


def test_a_zipped_bag_is_unpacked_once_for_all_passes(tmp_path, monkeypatch):
    (file,) = write_bag(tmp_path / "bag", chunks_of(random_events(900), SMALL, [400])).glob("*.db3")
    path, opened, unzip = (
        written(tmp_path / "a.db3.zstd", zstandard.compress(file.read_bytes())),
        [],
        zstandard.open,
    )
    monkeypatch.setattr(zstandard, "open", lambda name: opened.append(name) or unzip(name))
    recording = open_recording(path)
    assert [summarise(recording).events for _ in range(2)] == [900, 900]
    assert opened == [path]


def column(most):
    odd = st.sampled_from([-1, 0.5, 70_000, 2**40, np.nan, np.inf])
    return st.lists(st.integers(0, most), min_size=5, max_size=6) | st.lists(
        st.integers(0, most) | odd, max_size=6
    )


@pytest.mark.parametrize("suffix", [".npz", ".npy", ".h5", ".mat", ".csv"])
@settings(max_examples=60)
@given(x=column(3000), y=column(99), p=column(1), t=column(10**6), width=st.integers(-1, 3000))
def test_no_table_reaches_the_kernels_unchecked(tmp_path, suffix, x, y, p, t, width):
    path, columns = tmp_path / f"a{suffix}", {"x": x, "y": y, "p": p, "t": t}
    table = np.array(list(zip(x, y, p, t, strict=False))).reshape(-1, 4)
    if suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update(columns | {"width": width, "height": 99})
    else:
        {
            ".npz": lambda: np.savez(path, **columns, width=width, height=99),
            ".npy": lambda: np.save(path, np.asfortranarray(table)),
            ".mat": lambda: scipy.io.savemat(path, columns),
            ".csv": lambda: np.savetxt(path, table, delimiter=",", header="x,y,p,t"),
        }[suffix]()
    try:
        chunks = list(open_recording(path).chunks())
    except RecordingError:
        return
    for chunk in chunks:
        events, (width, height) = chunk.events, chunk.sensor
        assert len({len(own) for own in events.columns}) == 1
        assert all(x < width <= 2048 and y < height and p in (0, 1) for x, y, p, _ in rows(events))
    assert all(a <= b for a, b in pairwise(all_events(chunks).t_us))
