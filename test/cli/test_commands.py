import subprocess
import sys
import time

import pytest

from eventclip_ros.benchmark.figure import Figure, median_ms
from support.commands import eventclip, eventclip_json, refusal
from support.events import random_events, write_atis
from support.models import FIVE_LABELS


def test_info_says_which_sensor_it_assumed(face):
    result = eventclip("info", face)
    assert "67,445" in result.stdout
    assert "240x180" in result.stderr
    assert eventclip_json("info", face, "--sensor", "304x240")["width"] == 304


@pytest.mark.parametrize("model", ["default", "fast", "paper"])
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


def test_the_demo_recognises_what_it_shows():
    scenes = eventclip_json("demo")["scenes"]
    assert len(scenes) >= 5
    assert sum(scene["shown"] != scene["recognized"] for scene in scenes) <= 1


def test_bench_gives_each_figure_beside_its_baseline():
    figures = eventclip_json("bench", "--only", "frames")["figures"]
    assert any("70,000 events, 640x480" in figure["name"] for figure in figures)
    assert all(f["value"] > 0 and f["baseline"] > 0 and f["baseline_name"] for f in figures)


def test_a_ratio_is_above_one_where_the_figure_is_better_than_its_baseline():
    quick, slow = median_ms(lambda: None, lambda: time.sleep(0.01), rounds=3)
    assert quick < 10 <= slow
    assert Figure("a time", 2, "ms", 10).ratio == Figure("a rate", 10, "Mev/s", 2).ratio == 5


def test_the_decoding_benchmark_takes_real_recordings(data):
    files = (f"--recording={data / 'recordings' / name}" for name in ("evt3_vga", "evt3_hd.raw"))
    figures = eventclip_json("bench", "--only", "decoding", *files)["figures"]
    assert [figure["unit"] for figure in figures if figure["ratio"] > 0] == ["Mev/s"] * 6
