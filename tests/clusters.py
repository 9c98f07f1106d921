"""One cluster of worker processes for all the tests that need one, and ways to upset it."""

import atexit
import os
import signal
import time
from functools import cache

import dask.dataframe as dd
import numpy as np
from distributed import Client

from hornbeam.dask import local_cluster


@cache
def shared_cluster():
    cluster = local_cluster(n_workers=1, threads_per_worker=1, memory_limit="4GB")
    atexit.register(cluster.close)
    return cluster


def scale(client: Client, n_workers: int) -> None:
    cluster, deadline = shared_cluster(), time.monotonic() + 300
    cluster.scale(n_workers)
    while len(client.nthreads()) != n_workers:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def kill(client: Client, address: str | None = None) -> None:
    """End one of the cluster's worker processes with no warning. Its nanny starts another."""
    pids = client.run(os.getpid)
    os.kill(pids[address or min(pids)], signal.SIGKILL)


def cut(frame, *cuts):
    """A Dask frame whose partitions end at these rows. A repeated cut makes an empty one."""
    ends = [*cuts, len(frame)]
    parts = [frame.iloc[start:stop] for start, stop in zip([0, *cuts], ends, strict=True)]
    return dd.from_map(lambda part: part, parts, meta=frame.iloc[:0], enforce_metadata=False)


def fit_both(there, frame, target, *cuts, **per_row):
    """An estimator of `hornbeam.dask` and its one-machine twin. `per_row` name columns."""
    spread, here = cut(frame, *cuts), there.to_local()
    columns = [each for each in frame if each not in (target, *per_row.values())]
    for model, table in (here, frame), (there, spread):  # the workers then find kernels compiled
        arguments = {name: table[column] for name, column in per_row.items()}
        model.fit(table[columns], target and table[target], **arguments)
    return there, here


def weights(n_rows):
    """A tenth of them are 0."""
    rng = np.random.default_rng(7)
    return rng.random(n_rows) * (rng.random(n_rows) > 0.1)
