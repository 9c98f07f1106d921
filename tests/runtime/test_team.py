import os
import threading

import numba
import numpy as np
import pytest

from hornbeam.runtime import team
from hornbeam.runtime.jit import routine
from hornbeam.runtime.team import Team, count_threads, in_parallel, new_board


@routine
def _add(seat, totals, amount):
    if amount < 0 and seat == 1:
        raise ValueError
    totals[seat] += amount


@numba.njit(nogil=True)
def _add_many_times(board, totals, first):
    for amount in range(first, 2000):
        in_parallel(board, _add, (totals, amount))


@pytest.mark.parametrize("size", [1, 2, 16])
def test_every_seat_runs_every_task_once(size):
    totals = np.zeros(size, np.int64)
    with Team(size) as crew:
        _add_many_times(crew.board, totals, 0)
    assert totals.tolist() == [sum(range(2000))] * size


def test_the_leader_does_not_wait_for_a_helper_that_never_gets_a_core():
    totals = np.zeros(4, np.int64)
    _add_many_times(new_board(4), totals, 0)
    assert totals.tolist() == [sum(range(2000))] * 4


def test_a_failure_in_a_task_reaches_the_caller():
    with Team(2) as crew:
        with pytest.raises(RuntimeError):
            _add_many_times(crew.board, np.zeros(2, np.int64), -1)
        with pytest.raises(IndexError):
            crew.map(lambda item, seat: [][item], range(5))


def test_map_runs_at_once_keeps_order_and_leaves_no_thread():
    before, meeting = threading.active_count(), threading.Barrier(3)

    def meet(item, seat):
        meeting.wait(timeout=60)
        return item, seat

    with Team(3) as crew:
        items, seats = zip(*crew.map(meet, "abc"), strict=True)
    assert (items, sorted(seats)) == (("a", "b", "c"), [0, 1, 2])
    assert threading.active_count() == before


def test_threads_never_outnumber_the_cores_allowed(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(8), raising=False)
    monkeypatch.setattr(team, "_cores_within_quota", lambda: 32)
    assert [count_threads(n) for n in (None, -1, -2, 3, 16, -99)] == [8, 8, 7, 3, 8, 1]
    monkeypatch.setattr(team, "_cores_within_quota", lambda: 4)
    assert count_threads(None) == 4
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert count_threads(None) == 2
