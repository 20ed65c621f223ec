"""Teaching a running robot, with real weights, three processes and a simulated camera."""

import pytest

from eventclip_ros.events.events import Chunk
from eventclip_ros.nodes.client.demo import film
from eventclip_ros.recordings.formats import open_recording
from support.commands import eventclip, eventclip_json, refusal
from support.events import SMALL, random_events
from support.robot import running

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    with running(tmp_path_factory.mktemp("robot"), "--labels", "motorcycle,dog") as robot:
        yield robot


def test_taught_objects_are_named_beside_the_labels_given_as_text(robot, face, tmp_path):
    where = ("--namespace", robot.namespace, "--dataset", tmp_path / "taught")
    cat, cup, motorcycle = map(film, ("cat", "coffee cup", "motorcycle"))
    with robot.watching(cat):
        first = eventclip_json("teach", "Object 7", "--seconds", 1.5, *where)
        assert (first["switched"], first["labels"]) == (True, ["Object 7", "motorcycle", "dog"])
        robot.until(lambda: robot.label == "Object 7")
    with robot.watching(cup):
        eventclip_json("teach", "=mine", "--seconds", 1.5, "--no-retrain", *where)
    last = eventclip_json("teach", "visitor", "--bag", face, "--start", 0.01, "--end", 0.29, *where)
    assert robot.get("model") == last["model"]

    visitor = list(open_recording(face).chunks())
    for label, chunks in {
        "=mine": cup,
        "Object 7": cat,
        "motorcycle": motorcycle,
        "visitor": visitor,
    }.items():
        with robot.watching(chunks):
            robot.until(lambda label=label: robot.label == label)

    forgetful = refusal(
        "teach", "other", "--namespace", robot.namespace, "--dataset", tmp_path / "new"
    )
    assert "Object 7" in forgetful


def test_a_still_scene_or_a_path_for_a_name_stores_nothing(robot, tmp_path):
    where = ("--namespace", robot.namespace, "--dataset", tmp_path / "taught", "--model", "default")
    assert "cannot name a folder" in refusal("teach", "../escape", *where)
    with robot.watching([Chunk.of(random_events(500), SMALL)]):
        result = eventclip("teach", "wall", "--seconds", 1, *where)
    assert (result.returncode, "nothing moved" in result.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []
