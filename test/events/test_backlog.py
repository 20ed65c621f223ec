import pytest

from eventclip_ros.events.packets.backlog import Backlog

S = 10**9
DATE = 1_700_000_000 * S


@pytest.mark.parametrize("senders_lead_s", [0, 3600, -3600])
def test_the_wait_is_told_from_the_time_of_sending_on_any_clock(senders_lead_s):
    backlog, sent = Backlog(), DATE + senders_lead_s * S
    backlog.waited_s(sent, DATE)
    backlog.ran_empty()
    waits = [backlog.waited_s(sent + n * S, DATE + 3 * S) for n in (1, 2, 3)]
    assert waits == [2, 1, 0]


def test_a_clock_that_is_set_makes_packets_late_only_until_the_queue_runs_empty():
    backlog = Backlog()
    assert backlog.waited_s(DATE, DATE + 60 * S) == 60
    backlog.ran_empty()
    assert backlog.waited_s(DATE + S, DATE + 61 * S) == 0
    assert backlog.waited_s(0, DATE) == 0
