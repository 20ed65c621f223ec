import pytest

from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.support.errors import SettingError


def read(folder, sections, namespace=""):
    text = "".join(
        f"{name}:\n  ros__parameters: {{{values}}}\n" for name, values in sections.items()
    )
    (file := folder / "robot.yaml").write_text(text)
    return RobotSettings.read(file, namespace)


@pytest.mark.parametrize(
    ("section", "namespace", "applies"),
    [
        ("/**", "", True),
        ("/**/windower", "a/b", True),
        ("/*/windower", "", True),
        ("/*/windower", "a/b", False),
        ("/*", "", False),
        ("/*", "/", True),
        ("windower", "", False),
        ("windower", "/", True),
        ("/left/windower", "", True),
        ("/left/windower", "right", False),
        ("/other/**", "", False),
    ],
)
def test_a_section_applies_where_ros_applies_it(tmp_path, caplog, section, namespace, applies):
    assert (read(tmp_path, {section: "rate_hz: 3"}, namespace).windower.rate_hz == 3) == applies
    assert ("is no node" in caplog.text) != applies


def test_a_misspelt_key_or_node_is_named_with_what_was_meant(tmp_path, caplog):
    read(
        tmp_path,
        {"/**/label_publisher": "enter_confidance: 0.9, rate_hz: 3", "/**/recogniser": "labels: a"},
    )
    for word in (
        "enter_confidance",
        "mean enter_confidence",
        "rate_hz",
        "recogniser",
        "/**/recognizer",
    ):
        assert word in caplog.text


def test_a_file_for_two_cameras_needs_a_namespace(tmp_path):
    sections = {"/left/windower": "rate_hz: 3", "/right/windower": "rate_hz: 4"}
    with pytest.raises(SettingError, match="--namespace"):
        read(tmp_path, sections)
    assert read(tmp_path, sections, "right").windower.rate_hz == 4
