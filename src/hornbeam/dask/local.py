"""A cluster of worker processes on this machine, which no other machine can reach."""

from typing import Any

from distributed import LocalCluster

_LOOPBACK = "127.0.0.1"


def local_cluster(**options: Any) -> LocalCluster:
    """`options` are those of `LocalCluster`, such as `n_workers`."""
    any_port = f"{_LOOPBACK}:0"  # even with no dashboard, each process serves its health by HTTP
    return LocalCluster(
        host=_LOOPBACK,
        processes=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": any_port},
        worker_dashboard_address=None,
        **options,
    )
