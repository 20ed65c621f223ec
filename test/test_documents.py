import re
import runpy
from pathlib import Path

import pytest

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
