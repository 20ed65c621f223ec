import pytest

from eventclip_ros.datasets.annotations import read_annotations, write_annotations
from eventclip_ros.support.errors import RecordingError

EXPECTED = [(1.5, 3.0, "coffee cup"), (61.0, 62.25, "cat")]


@pytest.mark.parametrize(
    "content",
    [
        "start,end,label\n1.5,3,coffee cup\n61,62.25,cat\n",
        "61,62.25,cat\r\n1.5,3.0,coffee cup",
        "\ufeffKitchen run;;\n;;\nLabel;End (s);Start (s)\ncoffee cup;3;1,5\n\ncat;62,25;61\n",
        "1.5\t3\tcoffee cup\n1:01\t0:01:02.25\tcat\n",
        'id, start_ms, end_ms, class, note\n1, 1500, 3000, "coffee cup", "a,\nb"\n'
        "2, 61000, 62250, cat,\n",
        "# by hand\n1.5 3 coffee cup\n61 62.25 cat\n",
    ],
    ids=range(6),
)
def test_annotations_as_people_save_them_are_the_same(tmp_path, content):
    (path := tmp_path / "a.csv").write_bytes(content.encode())
    assert read_annotations(path) == EXPECTED


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("3,2,cat", "not after"),
        ("1,2,", "are needed"),
        ("#DIV/0!,2,cat", "no time"),
        ("1,5,2,5,cat", "more than 3"),
    ],
)
def test_a_bad_row_is_refused_by_its_number(tmp_path, row, cause):
    (path := tmp_path / "a.csv").write_text(f"start,end,label\n0,1,dog\n{row}\n")
    with pytest.raises(RecordingError, match=f"line 3.*{cause}"):
        read_annotations(path)


def test_a_formula_is_written_as_text_and_read_back(tmp_path):
    write_annotations(path := tmp_path / "a.csv", [(0, 1, "=1+1")])
    assert ",'=1+1" in path.read_text()
    assert read_annotations(path) == [(0, 1, "=1+1")]
