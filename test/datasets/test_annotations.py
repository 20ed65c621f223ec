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
        "start,duration,label\n1.5,1.5,coffee cup\n61,1.25,cat\n",
        "start (msec),duration (s),label\n1500,1.5,coffee cup\n61000,1.25,cat\n",
        "start_frame,end_frame,start,end,label\n45,90,1.5,3,coffee cup\n1830,1867,61,62.25,cat\n",
        "file name,start,end,name\nC:\\d\\Run1.bag,1.5,3,coffee cup\n"
        "run2,0,1,dog\nrun1,61,62.25,cat\n",
    ],
    ids=range(10),
)
def test_annotations_as_people_save_them_are_the_same(tmp_path, content):
    (path := tmp_path / "a.csv").write_bytes(content.encode())
    assert read_annotations(path, tmp_path / "run1.bag") == EXPECTED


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


def test_a_label_may_begin_with_a_hash_and_a_comment_has_a_space_after_it(tmp_path):
    (path := tmp_path / "a.csv").write_text("label,start,end\n#1 pin,0,2\n# dog,2,3\n#a note\n")
    assert read_annotations(path) == [(0, 2, "#1 pin")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("start_frame,end_frame,label\n0,30,cat\n", "numbers of frames"),
        ("bag,start,end,label\nrun2.bag,0,2,cat\n", "rows for run2.bag, and none for run1.bag"),
        ("label,start,end\n#cat,0,2\ncat,3,4\n", "comment or a label"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_cause(tmp_path, content, cause):
    (path := tmp_path / "a.csv").write_text(content)
    with pytest.raises(RecordingError, match=cause):
        read_annotations(path, tmp_path / "run1.bag")
