"""Threads that share out work, from Python or from inside a kernel.

The calling thread leads, in seat 0. Each helper watches a mailbox, so a kernel can hand out a
task in a fraction of a microsecond, which is what a small tree node can afford. The leader takes
back any task that its helper has not begun. So nobody waits for a thread that is not running,
and a busy machine slows a team to the speed of one thread, not below it.

A team lasts for one `with` block. No thread outlives it, so `fork` is safe.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.atomics import acquire, invoke, package, pause, release, swap_if, yield_core
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.memory import aligned_zeros

Item = TypeVar("Item")
Result = TypeVar("Result")
Board = NDArray[np.int64]  # (n_seats, MAILBOX_WORDS): one mailbox for each seat

MAILBOX_WORDS = 16  # two cache lines, because processors fetch them in pairs
STATE, CODE, ARGUMENTS, RECALLED = range(4)
DONE, POSTED, RUNNING, FAILED = range(4)
SPINS_BEFORE_YIELD = 2_000
SPINS_BEFORE_NAP = 4_000
NAP_SECONDS = 0.0002


@cache
def _cores_within_quota() -> int:
    import joblib  # slow to import, and small jobs never ask

    return joblib.cpu_count()


def usable_cores() -> int:
    """Cores allowed by the affinity mask, a container's quota and `OMP_NUM_THREADS`.

    joblib sets that variable in its workers, so that `GridSearchCV(n_jobs=-1)` shares the machine.
    """
    cores = _cores_within_quota()
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit) or cores) if limit.isdigit() else cores


def count_threads(n_jobs: int | None) -> int:
    """None and -1 mean every usable core, -2 all but one. More threads than cores never help."""
    cores = usable_cores()
    if n_jobs is None:
        return cores
    return max(1, min(cores, n_jobs if n_jobs > 0 else cores + 1 + n_jobs))


def new_board(n_seats: int) -> Board:
    """Mailboxes that no helper watches yet: until one does, the leader runs every task."""
    return aligned_zeros((n_seats, MAILBOX_WORDS), np.int64)


@inlined
def _try_task(mailbox: NDArray[np.int64], seat: int) -> bool:
    if acquire(mailbox, STATE) != POSTED or not swap_if(mailbox, STATE, POSTED, RUNNING):
        return False
    succeeded = invoke(mailbox[CODE], mailbox[ARGUMENTS], seat)
    release(mailbox, STATE, DONE if succeeded else FAILED)
    return True


@inlined
def _wait(spins: int) -> int:
    if spins < SPINS_BEFORE_YIELD:
        pause()
    else:
        yield_core()
    return spins + 1


@kernel
def _serve(mailbox: NDArray[np.int64], seat: int) -> None:
    """Run tasks until recalled, or until none has come for a while."""
    spins = 0
    while spins < SPINS_BEFORE_NAP and not acquire(mailbox, RECALLED):
        spins = 0 if _try_task(mailbox, seat) else _wait(spins)


@routine
def _lead(board: Board, code: int, arguments: int) -> None:
    for seat in range(1, len(board)):
        board[seat, CODE] = code
        board[seat, ARGUMENTS] = arguments
        release(board[seat], STATE, POSTED)
    succeeded = invoke(code, arguments, 0)
    for seat in range(1, len(board)):
        _try_task(board[seat], seat)
    for seat in range(1, len(board)):
        spins = 0
        while acquire(board[seat], STATE) == RUNNING:
            spins = _wait(spins)
        succeeded &= board[seat, STATE] == DONE
    if not succeeded:
        raise RuntimeError("a task failed inside a kernel")


@inlined
def in_parallel(board: Board, task: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    """In a kernel: call `task(seat, *arguments)` for every seat, and wait for all of them."""
    code, stored = package(task, arguments)
    _lead(board, code, stored)


class Team:
    """`n_threads` threads, the caller among them, for the length of a `with` block."""

    def __init__(self, n_threads: int) -> None:
        self.size = n_threads
        self.board = new_board(n_threads)
        self._jobs: deque[tuple[Future[Any], Callable[[Any, int], Any], Any]] = deque()
        self._helpers: list[threading.Thread] = []
        self._dismissed = False

    def __enter__(self) -> Self:
        if self.size > 1:
            _serve(np.ones(MAILBOX_WORDS, np.int64), 0)  # compile here, where Ctrl-C is heard
        for seat in range(1, self.size):
            self._helpers.append(threading.Thread(target=self._help, args=(seat,), daemon=True))
            self._helpers[-1].start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._jobs.clear()
        self._dismissed = True
        self.board[:, RECALLED] = 1
        for helper in self._helpers:
            helper.join()

    def map(self, work: Callable[[Item, int], Result], items: Iterable[Item]) -> list[Result]:
        """`work(item, seat)` for each item, on whichever thread is free."""
        if self.size == 1:
            return [work(item, 0) for item in items]
        jobs = [(Future[Result](), work, item) for item in items]
        self._jobs.extend(jobs)
        self.board[1:, RECALLED] = 1
        self._do_jobs(0)
        return [future.result() for future, _, _ in jobs]

    def _do_jobs(self, seat: int) -> None:
        with suppress(IndexError):  # the queue is empty
            while True:
                future, work, item = self._jobs.popleft()
                try:
                    future.set_result(work(item, seat))
                except Exception as error:
                    future.set_exception(error)

    def _help(self, seat: int) -> None:
        mailbox = self.board[seat]
        while True:
            mailbox[RECALLED] = 0
            if self._dismissed:
                return
            self._do_jobs(seat)
            _serve(mailbox, seat)
            if not mailbox[RECALLED]:
                time.sleep(NAP_SECONDS)
