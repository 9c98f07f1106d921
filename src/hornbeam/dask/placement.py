"""Which worker is to hold which partitions, and whether they have the memory."""

import math
import time
from collections import Counter

from distributed import Client

from hornbeam.dask.waiting import (
    POLL_SECONDS,
    ClusterError,
    Grace,
    Workers,
    explained,
    list_workers,
    no_workers,
    running,
)
from hornbeam.runtime.memory import GIGABYTE

# By default Dask pauses a worker at 80% of its limit, and restarts it at 95%.
_USABLE_SHARE = 0.8
_PROCESS_BYTES = 250 * 10**6  # Python, the libraries and the kernels
_RESUME_SECONDS = 5.0

Homes = dict[str, tuple[int, list[int]]]  # by address: its threads, and the numbers of its pieces


def some_workers(client: Client) -> Workers:
    """Those that are running, of which there is at least one."""
    grace = Grace()
    with explained():
        while not running(workers := client.sync(list_workers, client)):
            if grace.is_over():
                raise no_workers(workers)
            time.sleep(POLL_SECONDS)
    return running(workers)


def _rested_workers(client: Client) -> Workers:
    """Likewise, after a moment for any that an earlier fit filled, and so paused, to resume."""
    deadline = time.monotonic() + _RESUME_SECONDS
    with explained():
        while running(workers := client.sync(list_workers, client)) != workers:
            if time.monotonic() > deadline:
                break
            time.sleep(POLL_SECONDS)
    return running(workers) or some_workers(client)


def total_room(client: Client) -> float:
    return sum(_rooms(_rested_workers(client)).values())


def _rooms(workers: Workers) -> dict[str, float]:
    """The bytes that each can hold."""
    return {
        address: max(_USABLE_SHARE * (each["memory_limit"] or math.inf) - _PROCESS_BYTES, 0)
        for address, each in workers.items()
    }


def _deal(workers: Workers, sizes: dict[int, int], loads: Counter[str]) -> Homes | None:
    """Dealing them round gives each worker a like share of every node, even of a sorted table."""
    homes: Homes = {}
    room, loads = _rooms(workers), loads.copy()
    for number in sorted(sizes, key=lambda number: -sizes[number]):
        able = [each for each in sorted(workers) if loads[each] + sizes[number] <= room[each]]
        if not able:
            return None
        address = min(
            able, key=lambda each: (loads[each] + sizes[number]) / workers[each]["nthreads"]
        )
        loads[address] += sizes[number]
        homes.setdefault(address, (workers[address]["nthreads"], []))[1].append(number)
    return homes


def choose_workers(client: Client, sizes: dict[int, int], loads: Counter[str]) -> Homes:
    """For pieces of so many bytes, where the workers already hold `loads`."""
    grace = Grace()
    while not (homes := _deal(workers := _rested_workers(client), sizes, loads)):
        if not loads or grace.is_over():  # in the middle of a fit, a lost worker may come back
            needed, free = sum(sizes.values()) + loads.total(), sum(_rooms(workers).values())
            raise ClusterError(
                f"The fit would hold {needed / GIGABYTE:,.2f} GB on the workers, in pieces of "
                f"up to {max(sizes.values()) / GIGABYTE:,.2f}, and they have room for "
                f"{free / GIGABYTE:,.2f} GB. Add workers or memory."
            )
        time.sleep(POLL_SECONDS)
    return homes
