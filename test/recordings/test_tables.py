import h5py
import hdf5plugin
import numpy as np
import pytest

from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.spec.sensor import Sensor
from eventclip_ros.support.errors import RecordingError
from support.events import all_events, random_events, rows

EVENTS = random_events(200, Sensor(100, 90), start_us=5)
X, Y, ON, T = (column.astype(np.int64) for column in EVENTS.columns)


def read(path, **options):
    return rows(all_events(open_recording(path, ReadOptions(**options)).chunks()))


def text(row, top="", bottom=""):
    def line(x, y, p, t):
        seconds = f"{t / 1e6:.6f}"
        comma = seconds.replace(".", ",")
        return row.format(
            x=x,
            y=y,
            p=p,
            t=t,
            s=seconds,
            comma=comma,
            sign=2 * p - 1,
            flag=bool(p),
            ms=t / 1e3,
            ns=1000 * t,
        )

    return top + "".join(line(*event) for event in rows(EVENTS)) + bottom


@pytest.mark.parametrize(
    "content",
    [
        text("{s} {x} {y} {p}\n"),
        text("  {s}   {x}  {y} {sign} \r\n", "240 180\r\n"),
        text("{x},{y},{p},{t}\n", "%geometry:240,180\n"),
        text("{x}\t{y}\t{s}\t{sign}\n", "# recorded on 2024-03-01 at 10:00\n\n"),
        text("{flag},{y},{t},{x}\n", "\ufeffPolarity,Y,Timestamp,X\n", "\n\n"),
        text("{comma};{x};{y};{p};\n;;;;\n", "Run 3, lab;;;;\ntime [s];x;y;pol;\n"),
        text('"{x}","{y}","{ms}","{p}","seen, by {x}"\n', '"x","y","time (ms)","p","note"\n'),
        text("7,{ns},{x},{y},{p}\n", ",t_ns,x,y,on\n"),
        text("{t}, {x}, {y}, {p}\n", "# t, x, y, p\n").rstrip(),
        text("{t}|{x}|{y}|{p}\n", "t|x@240|y@180|on\n", "t|x@240|y@180|on\n"),
    ],
    ids=range(10),
)
def test_text_as_people_save_it_gives_the_same_events(tmp_path, content):
    (path := tmp_path / "events.CSV").write_bytes(content.encode())
    assert read(path) == rows(EVENTS)
    assert next(open_recording(path).chunks()).sensor == (
        (240, 180) if "240" in content[:20] else (120, 100)
    )


def test_the_time_unit_can_be_given(tmp_path):
    (path := tmp_path / "events.txt").write_text(text("{ns} {x} {y} {p}\n"))
    assert read(path, time_unit="ns") == rows(EVENTS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (text("{s} {x} {y} {p}\n", "", "total 200\n"), "line 201"),
        (text("{s} {x} {y} {p}\n", "0.000001 3 4\n"), "line 1 "),
        (2 * text("{s} {x} {y} {p}\n"), "backwards at event 201"),
        (text("{s},-{x},{y},{p}\n", "t,x,y,p\n"), "cannot have the x"),
        (text("{s},{x},{y},{y}\n", "t,x,y,p\n"), "cannot have the polarity"),
        (text("{s},{x},{y},{p},{p}\n"), "5 unnamed columns"),
        ("1 1 1 1\n2 2 2 0\n", "could be txyp or xytp"),
        (text("{s} {x} {y} {p}\n", "50 50\n"), "--sensor"),
        ("Dear diary\n", "four numbers"),
    ],
    ids=range(9),
)
def test_text_that_is_wrong_or_ambiguous_is_refused_with_the_cause(tmp_path, content, cause):
    (path := tmp_path / "events.txt").write_text(content)
    with pytest.raises(RecordingError, match=cause):
        read(path)


@pytest.mark.parametrize(
    "array",
    [
        np.stack([X, Y, T / 1e6, 2 * ON - 1], 1),
        np.asfortranarray(np.stack([T, X, Y, ON], 1)),
        np.stack([X, Y, T, ON]).astype(">f8"),
        np.rec.fromarrays([ON > 0, T / 1e6, Y, X], names="p,t,y,x"),
        np.rec.fromarrays([X, Y, T * 1000, 2 * ON - 1], names="x,y,t_ns,polarity"),
    ],
    ids=range(5),
)
def test_arrays_with_any_polarity_and_unit_give_the_same_events(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.savez_compressed(tmp_path / "a.npz", event_data=array)
    assert read(tmp_path / "a.npy") == read(tmp_path / "a.npz") == rows(EVENTS)


def test_an_npz_of_columns_may_give_its_size(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, y=Y, t=T, p=ON > 0, width=111, height=99)
    assert read(tmp_path / "a.npz") == rows(EVENTS)
    assert next(open_recording(tmp_path / "a.npz").chunks()).sensor == (111, 99)


def test_a_cut_off_array_gives_its_whole_rows(tmp_path, caplog):
    np.save(path := tmp_path / "a.npy", np.stack([X, Y, T, ON], 1))
    path.write_bytes(path.read_bytes()[:-40])
    assert read(path) == rows(EVENTS[:198])
    assert "2 of its 200 events are missing" in caplog.text


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"x": X}]))
    with pytest.raises(RecordingError, match="pickled"):
        read(tmp_path / "a.npy")


def test_dsec_adds_its_time_offset(tmp_path):
    with h5py.File(tmp_path / "events.h5", "w") as file:
        for name, column, kind in (("x", X, "u2"), ("y", Y, "u2"), ("p", ON, "u1"), ("t", T, "u4")):
            file.create_dataset(
                f"events/{name}", data=column.astype(kind), **hdf5plugin.Blosc("zstd")
            )
        file["t_offset"], file["ms_to_idx"] = 5 * 10**10, np.arange(9)
    assert read(tmp_path / "events.h5") == rows(EVENTS.shifted(5 * 10**10))


def test_mvsec_asks_for_a_side_and_keeps_microseconds_of_the_date(tmp_path):
    with h5py.File(path := tmp_path / "data.hdf5", "w") as file:
        for side in ("left", "right"):
            file[f"davis/{side}/events"] = np.stack([X, Y, 1.5e9 + T / 1e6, 2 * ON - 1], 1)
            file[f"davis/{side}/image_raw_ts"] = np.arange(3.0)
    with pytest.raises(RecordingError, match="davis/left/events, davis/right/events"):
        read(path)
    assert read(path, topic="davis/left/events") == rows(EVENTS.shifted(15 * 10**14))
