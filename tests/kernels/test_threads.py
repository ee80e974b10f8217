import threading

import numpy as np
import pytest

from compute.kernels.threads import parallel_map, thread_count, using_threads


def test_answers_come_in_order_from_threads_that_run_together():
    meeting = threading.Barrier(3, timeout=30)

    def work(item):
        meeting.wait()
        return -item

    with using_threads(3):
        assert parallel_map(work, range(9)) == [-item for item in range(9)]


def test_a_share_of_some_work_does_not_share_again():
    with using_threads(2):
        assert thread_count() == 2
        assert parallel_map(lambda _: thread_count(), range(4)) == [1] * 4
        assert parallel_map(lambda _: thread_count(), range(1)) == [2]
    assert thread_count() == 1


@pytest.mark.parametrize("failing", range(4))
def test_a_failure_reaches_the_caller(failing):
    with using_threads(2), pytest.raises(ZeroDivisionError):
        parallel_map(lambda item: 1 / (item - failing), range(4))


@pytest.mark.filterwarnings("error")
def test_shares_keep_the_callers_tolerance_of_overflow():
    with using_threads(2), np.errstate(over="ignore"):
        assert parallel_map(np.exp, [1e3] * 4) == [np.inf] * 4
