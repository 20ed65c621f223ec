import json
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import eventclip_ros
from eventclip_ros.bench.figure import Figure, median_ms
from eventclip_ros.cli.main import app
from eventclip_ros.events.events import Events
from support.commands import eventclip, eventclip_json, refusal
from support.events import random_events, shape_events, write_atis
from support.models import FIVE_LABELS


def test_info_says_which_sensor_it_assumed(face):
    result = eventclip("info", face)
    assert "67,445" in result.stdout
    assert "240x180" in result.stderr
    assert eventclip_json("info", face, "--sensor", "304x240")["width"] == 304


@pytest.mark.parametrize("model", ["default", "fast", "paper"])
@pytest.mark.slow
def test_classify_names_the_real_face(face, model):
    answer = eventclip_json("classify", face, "--labels", FIVE_LABELS, "--model", model)
    assert answer["label"] == "human face"
    assert set(answer["scores"]) == set(FIVE_LABELS.split(","))


def test_refusals_name_the_cause(tmp_path):
    file = write_atis(tmp_path / "a.bin", random_events(500))
    (tmp_path / "empty.bin").touch()
    (tmp_path / "broken.db3").write_text("no database")
    assert "does not exist" in refusal("info", tmp_path / "absent.bin")
    assert "no events" in refusal("info", tmp_path / "empty.bin")
    assert "broken.db3" in refusal("info", tmp_path / "broken.db3")
    assert "--sensor" in refusal("info", file, "--sensor", "8x8")
    assert "presets" in refusal("classify", file, "--model", "nonesuch")
    assert "--nonesuch" in refusal("classify", file, "--nonesuch")


def test_a_missing_extra_is_answered_with_its_install_line(tmp_path):
    (tmp_path / "a.mcap").touch()
    script = "import sys; sys.modules['mcap'] = None; import eventclip_ros.__main__"
    command = [sys.executable, "-c", script, "info", tmp_path / "a.mcap"]
    assert (
        'pip install ".[recordings]"'
        in subprocess.run(command, capture_output=True, text=True).stderr
    )


@pytest.mark.slow
def test_the_demo_recognises_what_it_shows():
    scenes = eventclip_json("demo")["scenes"]
    assert len(scenes) >= 5
    assert sum(scene["shown"] != scene["recognized"] for scene in scenes) <= 1, scenes


@pytest.mark.slow
def test_bench_gives_each_figure_beside_its_baseline():
    figures = eventclip_json("bench", "--only", "frames")["figures"]
    assert any("70,000 events, 640x480" in figure["name"] for figure in figures)
    assert all(f["value"] > 0 and f["baseline"] > 0 and f["baseline_name"] for f in figures)


def test_a_ratio_is_above_one_where_the_figure_is_better_than_its_baseline():
    quick, slow = median_ms(lambda: None, lambda: time.sleep(0.01), rounds=3)
    assert quick < 10 <= slow
    assert Figure("a time", 2, "ms", 10).ratio == Figure("a rate", 10, "Mev/s", 2).ratio == 5


@pytest.mark.slow
def test_the_decoding_benchmark_takes_real_recordings(data):
    files = (f"--recording={data / 'recordings' / name}" for name in ("evt3_vga", "evt3_hd.raw"))
    figures = eventclip_json("bench", "--only", "decoding", *files)["figures"]
    assert [figure["unit"] for figure in figures if figure["ratio"] > 0] == ["Mev/s"] * 6


@pytest.mark.parametrize("command", [command.name for command in app.registered_commands])
def test_each_command_shows_an_example_that_it_accepts(command):
    text = CliRunner().invoke(app, [command, "-h"]).output
    assert "list[" not in text
    (example,) = re.findall(rf"eventclip {command} (.*)", text.partition("Example:")[2])
    group = typer.main.get_command(app)
    assert group.commands[command].make_context(command, shlex.split(example)).params


def test_the_version():
    assert eventclip("--version").stdout.split() == ["eventclip_ros", eventclip_ros.__version__]


def test_info_describes_a_model_folder(trained):
    facts = eventclip_json("info", trained)
    assert (facts["method"], facts["trained_labels"]) == ("discriminant", ["bar", "post", "ring"])


@pytest.mark.slow
def test_classify_takes_folders_and_goes_on_after_an_unreadable_file(trained, shapes, tmp_path):
    (tmp_path / "empty.bin").touch()
    result = eventclip("classify", tmp_path, shapes / "test", "--model", trained, "--json")
    broken, *others = json.loads(result.stdout)["results"]
    assert (result.returncode, len(others)) == (2, 9)
    assert "no events" in broken["error"]
    assert all(Path(own["recording"]).parent.name == next(iter(own["scores"])) for own in others)


@pytest.mark.slow
def test_classify_takes_a_part_of_a_recording(trained, tmp_path):
    parts = [shape_events(14_000, kind, 0.6, start_us=kind * 10**6) for kind in range(3)]
    file = write_atis(tmp_path / "a.bin", Events.join(parts))
    answer = eventclip_json(
        "classify",
        file,
        "--model",
        trained,
        "--start",
        1,
        "--end",
        1.9,
        "--timeline",
        "--threshold",
        0.3,
    )
    assert (answer["label"], answer["threshold"], answer["reason"]) == ("bar", 0.3, None)
    assert all(1 <= span["start_s"] < 2 for span in answer["timeline"])
