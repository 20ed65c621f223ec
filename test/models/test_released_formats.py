import json
from pathlib import Path

import pytest

from eventclip_ros.models.store import load_model, save_model
from eventclip_ros.pipeline.classify import classify_recording
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.settings import RecognizerSettings

FORMAT_1 = Path(__file__).parent / "format_1"


def test_a_folder_of_format_1_gives_the_scores_of_its_release_also_once_saved_again(data, tmp_path):
    """The folder and the scores were written by release 0.1.0."""
    settings = RecognizerSettings(model=str(FORMAT_1 / "model"), precision="fp32")
    save_model(first := load_model(settings), tmp_path / "again")
    again = load_model(settings.changed(model=str(tmp_path / "again")), reuse=first.backbone)
    for name, scores in json.loads((FORMAT_1 / "scores.json").read_text()).items():
        for model in (first, again):
            ranking = classify_recording(open_recording(data / "recordings" / name), model).ranking
            assert dict(ranking) == pytest.approx(scores, abs=5e-3)
