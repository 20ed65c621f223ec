import itertools

import numpy as np
import pytest

from eventclip_ros.decision.scores import Scores
from eventclip_ros.pipeline.budget import Budget


def passes(answers, seconds=100):
    """When a model runs whose pass takes 2 s to pay for, with ten windows a second."""
    budget, times = Budget(), []
    for now_s in np.arange(10 * seconds) / 10:
        if budget.rests(now_s):
            budget.spend(now_s, 0.0, Scores(0, "", (("cat", 0.0),), True), 0.8)
        else:
            budget.spend(now_s, 2.0, Scores(0, "", (next(answers),)), 0.8)
            times.append(now_s)
    return times


def test_a_new_label_is_confirmed_before_the_rest_but_a_doubt_is_not():
    assert passes(itertools.repeat(("cat", 0.9)))[:3] == pytest.approx([0, 0.1, 4], abs=0.01)
    assert passes(itertools.repeat(("cat", 0.5)))[:3] == pytest.approx([0, 2, 4], abs=0.01)


def test_labels_that_change_all_the_time_keep_to_the_budget():
    assert 48 <= len(passes(itertools.cycle([("cat", 0.9), ("mug", 0.9)]))) <= 51
