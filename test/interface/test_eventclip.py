import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventclip_ros import EventCLIP, EventClipError, read_events
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.replay import Replay
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.robot import RobotSettings
from support.events import in_order, shape_events, write_atis

SENSOR = (120, 100)
GOOD = {"x": [1, 2], "y": [3, 4], "p": [0, 1], "t": [5, 6]}


@pytest.fixture(scope="module")
def model(trained):
    return EventCLIP(model=trained)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    events = in_order(
        shape_events(14_000, 0, 0.6), shape_events(14_000, 1, 0.6, start_us=1_500_000)
    )
    return write_atis(tmp_path_factory.mktemp("events") / "a.bin", events)


def test_the_import_pulls_in_nothing_heavy():
    program = "import sys, eventclip_ros; print({'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    program += "; from eventclip_ros import read_events; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"set()", b"False"]


@pytest.mark.slow
def test_the_readmes_example_names_the_face(face, capsys):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", readme, re.S)
    exec(example.replace("run.raw", str(face)), {})
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("human face")
    assert lines[-1].endswith("human face")


def test_paths_and_every_kind_of_array_give_one_answer(model, file):
    events, expected = read_events(str(file)), model.classify(file)
    assert (events.dtype.names, len(events)) == (("x", "y", "p", "t"), 28_000)
    x, y, p, t = (events[name] for name in "xypt")
    as_tonic = np.rec.fromarrays([x, y, t, p], dtype=[(name, int) for name in "xytp"])
    as_faery = np.rec.fromarrays(
        [t, x, y, p], dtype=[("t", "<u8"), ("x", "<u2"), ("y", "<u2"), ("on", "?")]
    )
    columns = {
        "t": t / 1e6,
        "x": x.tolist(),
        "y": y.astype(float),
        "p": 2 * p.astype(int) - 1,
        "note": "mine",
    }
    for source in (str(file), events, as_tonic, as_faery, columns):
        assert model.classify(source) == expected


def test_a_threshold_replaces_the_models(trained, tmp_path):
    file = write_atis(tmp_path / "a.bin", shape_events(7000, 0, 0.3))
    results = [EventCLIP(model=trained, threshold=own).classify(file) for own in (0.3, 1)]
    assert [(result.label, result.threshold) for result in results] == [("ring", 0.3), (None, 1)]


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        (GOOD | {"y": [3]}, "equal length"),
        (GOOD | {"x": [[1, 2]]}, "equal length"),
        (GOOD | {"x": ["a", "b"]}, "numbers"),
        (GOOD | {"x": [1, 120]}, "off the 120x100 sensor"),
        (GOOD | {"x": [1, 65537]}, "x 65537"),
        (GOOD | {"y": [-1, 4]}, "y -1"),
        (GOOD | {"x": [1, np.nan]}, "x nan"),
        (GOOD | {"t": [5, np.nan]}, "time nan"),
        (GOOD | {"p": [0, 7]}, "polarity 7"),
        (GOOD | {"t": [10**7, 6]}, "backwards"),
        ({"x": [1], "y": [1]}, "x, y, p and t"),
        (np.zeros((5, 4)), "structured array"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(model, events, cause):
    with pytest.raises(EventClipError, match=cause):
        model.classify(events, sensor=SENSOR)
    with pytest.raises(EventClipError, match=cause):
        model.stream(SENSOR).push(events)


@pytest.fixture(scope="module")
def replayed(trained, file):
    robot = RobotSettings.read(None, model=str(trained))
    return list(Replay(open_recording(file), load_model(robot.recognizer), robot))


@settings(max_examples=15)
@given(st.lists(st.integers(0, 28_000), max_size=30))
def test_a_stream_in_any_pieces_says_what_replay_says(model, file, replayed, cuts):
    stream = model.stream(sensor=SENSOR)
    results = [
        result
        for piece in np.split(read_events(file), sorted(cuts))
        for result in stream.push(piece)
    ]
    results += stream.close()
    assert {result.label for result in results} == {None, "ring", "bar"}
    for result, step in zip(results, replayed, strict=True):
        assert (result.time_s, result.state, result.label or "") == (step.t_s, *step.decision[:2])
        assert result.scores == pytest.approx(dict(step.decision.ranking), abs=1e-4)


def test_a_stream_ends_its_label_when_time_goes_on_or_begins_afresh(model, file):
    stream, events = model.stream(SENSOR), read_events(file)
    assert stream.push(events)[-1].label == "bar"
    assert stream.push(events[:0], until_us=3_000_000)[-1].state == "idle"
    assert [result.label for result in stream.push(events[:14_000])][::4] == [None, "ring"]
