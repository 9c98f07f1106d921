"""Waiting for a cluster. Every wait ends, with an answer or with a `ClusterError`."""

import asyncio
import time
from collections.abc import Awaitable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from distributed import Client, KilledWorker, get_client

from hornbeam.errors import InputError

POLL_SECONDS = 0.25
GRACE_SECONDS = 30.0  # for a worker to join or be restarted, when the fit has too few
_SCHEDULER_SECONDS = 300.0  # it may be busy with someone's large graph

Workers = dict[str, dict[str, Any]]  # by address, as the scheduler describes them


class ClusterError(InputError):
    """The cluster cannot go on with a fit. No model is kept."""


def current_client() -> Client:
    try:
        return get_client()
    except ValueError:
        raise ClusterError(
            "No Dask client is open. Connect first, with dask.distributed.Client(address)."
        ) from None


@contextmanager
def explained() -> Iterator[None]:
    """Say what Dask's own failures mean for a fit."""
    try:
        yield
    except KilledWorker:
        raise ClusterError(
            "One task killed every worker that tried it, most likely for want of memory. "
            "Use smaller partitions, or workers with more memory."
        ) from None
    except CancelledError:
        raise ClusterError(
            "The cluster lost data that it cannot make again, such as scattered partitions, "
            "or its scheduler has stopped."
        ) from None
    except OSError as error:
        raise ClusterError(f"The fit cannot go on: {error or 'the scheduler is silent'}") from error


async def list_workers(client: Client) -> Workers:
    if client.status != "running":
        raise ClusterError("The connection to the Dask scheduler is lost.")
    identity = await asyncio.wait_for(client.scheduler.identity(n_workers=-1), _SCHEDULER_SECONDS)
    return identity["workers"]


def running(workers: Workers) -> Workers:
    """Those that take tasks: not closing, nor paused for want of memory."""
    return {key: each for key, each in workers.items() if each.get("status") == "running"}


class Grace:
    """How long a shortage has lasted."""

    def __init__(self) -> None:
        self._since = time.monotonic()

    def is_over(self, is_short: bool = True) -> bool:
        if not is_short:
            self._since = time.monotonic()
        return time.monotonic() - self._since > GRACE_SECONDS


def no_workers(workers: Workers) -> ClusterError:
    fault = "The Dask workers are out of memory" if workers else "The Dask cluster has no worker"
    return ClusterError(f"{fault}, and none came to help within {GRACE_SECONDS:g} seconds.")


async def watched(
    client: Client, work: Awaitable[Any], address: str | None = None, is_task: bool = True
) -> Any:
    """Await work that needs the worker at `address`, or else any. Its loss is a ConnectionError.

    A worker that is paused still answers calls, but runs no task.
    """
    task, grace = asyncio.ensure_future(work), Grace()
    try:
        while not (await asyncio.wait([task], timeout=POLL_SECONDS))[0]:
            workers = await list_workers(client)
            if address and address not in workers:
                raise ConnectionError(f"{address} has left the cluster")
            is_stalled = address not in running(workers) if address else not running(workers)
            if grace.is_over(is_task and is_stalled):
                raise no_workers(workers)
        return task.result()
    finally:
        task.cancel()


def results(client: Client, futures: Sequence[Any]) -> list[Any]:
    async def gather() -> list[Any]:
        return await watched(client, client.gather(list(futures), asynchronous=True))

    with explained():
        return client.sync(gather)


@contextmanager
def started(client: Client, tasks: Sequence[Any]) -> Iterator[list[Any]]:
    """The futures of delayed tasks. Whatever is unfinished at the end is dropped."""
    if client.status != "running":
        raise ClusterError("The connection to the Dask scheduler is lost.")
    futures = client.compute(list(tasks))
    try:
        yield futures
    finally:
        for future in futures:
            future.release()


def compute(client: Client, tasks: Sequence[Any]) -> list[Any]:
    """Dask itself repeats the tasks of a worker that is lost."""
    with started(client, tasks) as futures:
        return results(client, futures)
