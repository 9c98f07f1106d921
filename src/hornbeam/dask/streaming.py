"""Results that the driver takes one by one, so that it never holds them all."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from operator import call
from typing import Any

from distributed import Client

from hornbeam.dask.partitions import as_data
from hornbeam.dask.placement import some_workers
from hornbeam.dask.waiting import results, started


def streamed(
    client: Client, count: int, start: Callable[[int, dict[str, Any]], Any]
) -> Generator[Any, None, None]:
    """The results, in order, of the futures `start(index, options for submit)`.

    Each thread has two at most, and they are dealt round: left to itself, Dask would queue them
    all on the worker that has their inputs.
    """
    running: deque[Any] = deque()
    try:
        for n_done in range(count):
            workers = sorted(some_workers(client).items())
            seats = [address for address, each in workers for _ in range(each["nthreads"])]
            for index in range(n_done + len(running), min(n_done + 2 * len(seats), count)):
                where = {"workers": [seats[index % len(seats)]], "allow_other_workers": True}
                running.append(start(index, where | {"pure": False}))
            yield results(client, [running.popleft()])[0]
    finally:
        for future in running:
            future.release()


def in_turn(client: Client, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """As `map`. `work`, which may hold a large model, is sent to each worker once."""
    with started(client, [as_data(work)]) as (shared,):
        yield from streamed(
            client, len(items), lambda at, how: client.submit(call, shared, items[at], **how)
        )
