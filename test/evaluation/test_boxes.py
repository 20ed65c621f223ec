import json

import pytest

from eventclip_ros.datasets.boxes import read_coco, read_tracks
from eventclip_ros.evaluation.tracks import idf1
from eventclip_ros.spec.tracks import Track
from eventclip_ros.support.errors import RecordingError

BOX = (10, 10, 50, 50)
COCO = {
    "images": [{"id": 1, "file_name": "a.npz"}],
    "categories": [{"id": 3, "name": "cat"}],
    "annotations": [{"image_id": 1, "category_id": 3, "bbox": BOX}],
}


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ([(7, "cat", BOX)] * 4, 1),
        ([(7, "cat", BOX)] * 3 + [(8, "cat", BOX)], 0.75),
        ([(7, "cat", BOX), (7, "dog", BOX), (7, "cat", (30, 10, 50, 50)), None], 2 / 7),
    ],
)
def test_idf1_needs_one_id_the_right_label_and_half_an_overlap(found, expected):
    truth = [Track(1, "cat", 1, BOX)]
    moments = [([Track(*own[:2], 1, own[2])] if own else [], truth) for own in found]
    assert idf1(moments) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bbox": [1, 2, 3]}, "annotations.0.bbox"),
        ({"bbox": [1, 2, -3, 4]}, "annotations.0.bbox.2"),
        ({"category_id": 4}, "annotations.0.category_id"),
        ({"image_id": None}, "annotations.0.image_id"),
    ],
)
def test_malformed_boxes_are_refused_by_their_key(tmp_path, change, cause):
    (path := tmp_path / "a.json").write_text(
        json.dumps(COCO | {"annotations": [COCO["annotations"][0] | change]})
    )
    with pytest.raises(RecordingError, match=cause):
        read_coco(path)


@pytest.mark.parametrize(
    "content",
    [
        "0.5,a,cat,10,10,50,50\n",
        "Run 2\n\nLabel;ID;Time;X;Y;Width;Height\ncat;7;0,5;10;10;50;50\n;;;;;;\n",
    ],
)
def test_tracks_as_people_save_them_are_the_same(tmp_path, content):
    (path := tmp_path / "a.csv").write_text(content)
    assert read_tracks(path) == {0.5: [Track(1, "cat", 1, BOX)]}


@pytest.mark.parametrize(
    "row", ["1,1,cat,1,2,3", "1,1,cat,1,2,3,0", "soon,1,cat,1,2,3,4", "0,1,cat,5,5,5,5"]
)
def test_a_malformed_track_is_refused_by_its_line(tmp_path, row):
    (path := tmp_path / "a.csv").write_text(
        f"time,id,label,x,y,width,height\n0,1,cat,1,2,3,4\n{row}\n"
    )
    with pytest.raises(RecordingError, match="line 3"):
        read_tracks(path)
