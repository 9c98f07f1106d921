"""A cluster of worker processes on this machine, which no other machine can reach."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import LocalCluster

_LOOPBACK = "127.0.0.1"


@contextmanager
def same_environment() -> Iterator[None]:
    """Dask sets OMP_NUM_THREADS=1 here for its workers to inherit, which would bind us too."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def local_cluster(**options: Any) -> LocalCluster:
    """`options` are those of `LocalCluster`, such as `n_workers`."""
    any_port = f"{_LOOPBACK}:0"  # even with no dashboard, each process serves its health by HTTP
    with same_environment():
        return LocalCluster(
            host=_LOOPBACK,
            processes=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": any_port},
            worker_dashboard_address=None,
            **options,
        )
