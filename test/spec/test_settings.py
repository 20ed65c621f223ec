import pytest

from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.model import Calibration
from eventclip_ros.spec.presets import PRESETS
from eventclip_ros.spec.sensor import Sensor, smallest_known_sensor
from eventclip_ros.spec.settings import LabelSettings, RecognizerSettings, WindowerSettings
from eventclip_ros.support.errors import SettingError


@pytest.mark.parametrize(
    ("settings", "name", "value"),
    [
        (WindowerSettings, "rate_hz", 0),
        (WindowerSettings, "rate_hz", float("nan")),
        (WindowerSettings, "events_per_window", -1),
        (WindowerSettings, "events_topic", "two words"),
        (WindowerSettings, "roi", [0, 0, 10]),
        (WindowerSettings, "roi", [5, 5, 0, 10]),
        (RecognizerSettings, "device", "gpu"),
        (RecognizerSettings, "labels", 7),
        (RecognizerSettings, "labels", ",,"),
        (RecognizerSettings, "labels", "stop_sign,Stop Sign"),
        (RecognizerSettings, "labels", "two\nlines"),
        (RecognizerSettings, "labels", [f"label {n}" for n in range(20_001)]),
        (RecognizerSettings, "prompts", ["no place for the label"]),
        (RecognizerSettings, "synonyms", ["no label"]),
        (LabelSettings, "exit_ratio", 1.5),
    ],
)
def test_a_bad_value_is_refused_by_name(settings, name, value):
    with pytest.raises(SettingError, match=f"^{name}"):
        settings.parse({name: value})


@pytest.mark.parametrize("labels", ["cat, human face ,", ["cat", "human face"]])
def test_labels_come_as_text_or_as_a_list(labels):
    assert RecognizerSettings.parse({"labels": labels}).labels == ("cat", "human face")


def test_without_labels_the_model_has_everyday_ones():
    assert {"person", "cup", "chair"} < set(RecognizerSettings().model_spec().labels)


def test_window_size_follows_the_sensor_through_the_papers_choices():
    sizes = [Framing(events=20_000).events_per_window(Sensor(*s)) for s in ((240, 180), (640, 480))]
    assert sizes == [20_000, 70_000]


@pytest.mark.parametrize(
    ("extent", "sensor"),
    [((30, 34), (34, 34)), ((100, 101), (128, 128)), ((321, 10), (346, 260)), ((1281, 1), None)],
)
def test_the_smallest_known_sensor_that_fits_is_chosen(extent, sensor):
    assert smallest_known_sensor(*extent) == sensor


@pytest.mark.parametrize(
    "change",
    [
        {"style": "relief"},
        {"backbone": PRESETS["fast"].backbone},
        {"prompts": ["a sketch of a {}"]},
        {"model": "paper", "style": "grey-on-black"},
    ],
)
def test_a_changed_preset_borrows_no_calibration(change):
    own = RecognizerSettings(**change).model_spec().calibration
    assert own.changed(familiar=0) == Calibration(familiar=0)


def test_naming_what_a_preset_has_anyway_keeps_its_calibration():
    fast = PRESETS["fast"]
    same = {"backbone": fast.backbone, "style": fast.framing.style, "prompts": fast.prompts}
    assert RecognizerSettings(model="fast", **same).model_spec().calibration == fast.calibration
