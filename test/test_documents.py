import re
import runpy
from pathlib import Path

import pytest
import yaml

import eventclip_ros
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.settings import NODE_SETTINGS

ROOT = Path(__file__).parents[1]


def test_the_parameter_page_and_file_are_current():
    for path, text in runpy.run_path(str(ROOT / "tools/write_parameters.py"))["contents"]().items():
        assert path.read_text() == text, "run tools/write_parameters.py"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("file", sorted(ROOT.glob("config/**/*.yaml")), ids=lambda p: p.name)
def test_shipped_parameter_files_hold_only_valid_parameters(file):
    for section, values in yaml.safe_load(file.read_text()).items():
        NODE_SETTINGS[section.removeprefix("/**/")].parse(values["ros__parameters"])
    if file.name == "params.yaml":
        assert RobotSettings.read(file) == RobotSettings()


def test_the_package_and_its_manifest_have_one_version():
    assert f"<version>{eventclip_ros.__version__}</version>" in (ROOT / "package.xml").read_text()
