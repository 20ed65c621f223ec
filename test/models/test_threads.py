import threading
import time

import pytest
import torch

from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.models.runtime.threads import fewest_threads, side_by_side, using_threads

CPU = Runtime.choose("cpu")


def test_items_share_the_threads_and_keep_their_order():
    both = threading.Barrier(2, timeout=10)

    def make(item):
        both.wait()
        return item, torch.get_num_threads()

    with using_threads(2):
        assert side_by_side("", make, range(6), CPU) == [(item, 1) for item in range(6)]
        assert torch.get_num_threads() == 2


def test_an_error_ends_the_work():
    begun = []

    def make(item):
        begun.append(item)
        time.sleep(0.01)
        return 1 / item

    with using_threads(2), pytest.raises(ZeroDivisionError):
        side_by_side("", make, range(1000), CPU)
    assert len(begun) < 1000


@pytest.mark.parametrize(("cpu_s", "threads"), [(0, 1), (0.07, 1), (0.25, 3), (2, 4)])
def test_a_stream_takes_the_fewest_threads_that_keep_up(monkeypatch, cpu_s, threads):
    monkeypatch.setattr(time, "thread_time", iter([0, cpu_s]).__next__)
    with using_threads(4):
        assert fewest_threads(lambda: None, 0.1) == threads
        assert torch.get_num_threads() == 4
