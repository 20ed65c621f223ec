import numpy as np
import pytest

from eventclip_ros.tracking.sightings import Naming, Sightings
from eventclip_ros.tracking.tracker import Tracker

LABELS, SIZE = ("cat", "mug"), (300, 200)
LEFT, RIGHT = (20, 50, 80, 80), (180, 50, 80, 80)


def result(tracker, *things, followed=None, seen=1.0, named=None):
    """Each thing is a box and a label number, which only the classifier can tell."""
    boxes = np.reshape([box for box, _ in things], (-1, 4)).astype(float)
    looks = np.eye(2)[[kind for _, kind in things]]

    def name(box, _number):
        if named is not None:
            named.append(box)
        return Naming(6 * looks[(boxes == box).all(1).argmax()] - 4, None)

    def shown(boxes, _covers):
        return np.full(len(boxes), seen)

    sightings = Sightings(boxes, np.tile([[-2.0], [0], [0]], (len(boxes), 1, 2)), looks)
    tracks = tracker.update(sightings, followed or {}, SIZE, shown, name)
    return {track.id: track.label for track in tracks if track.confidence > 0.5}


@pytest.fixture
def tracker():
    tracker = Tracker(LABELS)
    for _ in range(3):
        known = result(tracker, (LEFT, 0), (RIGHT, 1))
    assert known == {1: "cat", 2: "mug"}
    return tracker


def test_identities_survive_a_crossing(tracker):
    for left, right in ((80, 120), (100, 100), (120, 80), (180, 20)):
        cat, mug = (left, *LEFT[1:]), (right, *LEFT[1:])
        assert result(tracker, (mug, 1), (cat, 0), followed={1: cat, 2: mug}) == {
            1: "cat",
            2: "mug",
        }


@pytest.mark.parametrize(("seen", "left"), [(0.0, 2), (1.0, 0)])
def test_a_track_stays_while_its_place_is_still_and_goes_when_events_show_nothing(
    tracker, seen, left
):
    assert len([result(tracker, seen=seen) for _ in range(20)][-1]) == left


def test_what_has_left_the_view_is_forgotten(tracker):
    assert result(tracker, followed={1: (-70, 50, 80, 80)}, seen=0.0) == {2: "mug"}


def test_another_object_in_the_same_place_is_another_track(tracker):
    assert [result(tracker, (LEFT, 1), (RIGHT, 1)) for _ in range(5)][-1] == {2: "mug", 3: "mug"}


@pytest.mark.parametrize(("left", "cats"), [(85, 1), (98, 2)])
def test_a_part_that_sticks_out_is_no_second_object_but_a_small_neighbour_is(tracker, left, cats):
    small = (left, 60, 30, 30)
    known = [result(tracker, (LEFT, 0), (RIGHT, 1), (small, 0)) for _ in range(6)][-1]
    assert list(known.values()).count("cat") == cats


def test_the_classifier_is_asked_a_few_times_for_each_object():
    tracker, named = Tracker(LABELS), []
    for _ in range(12):
        result(tracker, (LEFT, 0), named=named)
    assert len(named) == 3
