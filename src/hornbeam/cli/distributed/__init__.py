"""`--scheduler`: the verbs on a folder of files, each read by a worker of a Dask cluster.

Whatever needs Dask is imported only once `connected` has found it installed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hornbeam.cli.asking import Request
from hornbeam.cli.distributed.connection import connected
from hornbeam.cli.distributed.listing import home_of, list_files
from hornbeam.cli.families import Family, new_estimator
from hornbeam.errors import InputError

if TYPE_CHECKING:
    from hornbeam.cli import exploring
    from hornbeam.cli.fitting import Job
    from hornbeam.cli.results import Applier
    from hornbeam.data.files import ReadOptions
    from hornbeam.validation.findings import Finding

__all__ = ["check_request", "explore_on_cluster", "fit_on_cluster", "home_of", "predict_on_cluster"]

_FAMILIES = Family.BOOSTING, Family.FOREST, Family.LINEAR


def check_request(report: Path | None, family: Family | None = None) -> None:
    if report:
        raise InputError("--report needs all the rows in one process. Drop it, or --scheduler.")
    if family and family not in _FAMILIES:
        raise InputError(
            f"With --scheduler, --model is one of {', '.join(_FAMILIES)}; got {family}."
        )


def fit_on_cluster(
    address: str,
    table: str,
    reading: "ReadOptions",
    request: Request,
    family: Family,
    parameters: dict[str, Any],
    output: Path,
) -> tuple["Job", "Finding"]:
    paths = list_files(table, output)
    with connected(address) as client:
        from hornbeam.cli.distributed.fitting import SpreadJob
        from hornbeam.cli.fitting import working_on

        spread = SpreadJob(client, table, paths, reading, request)
        estimator = new_estimator(family, spread.job, parameters)
        with working_on(spread.job, len(spread.job.problem.plan.splits) + 1) as show:
            return spread.job, spread.judge(estimator, show)


def predict_on_cluster(
    address: str,
    table: str,
    reading: "ReadOptions",
    applier: "Applier",
    keep: list[str],
    output: Path | None,
) -> None:
    paths = list_files(table, output)
    with connected(address) as client:
        from hornbeam.cli.distributed.predicting import output_blocks
        from hornbeam.cli.results import write_blocks

        write_blocks(output_blocks(client, paths, reading, applier, keep), output)


@contextmanager
def explore_on_cluster(
    address: str, request: "exploring.Request"
) -> Iterator["exploring.Exploration"]:
    check_request(request.report)
    paths = list_files(request.table, request.output, request.model_path)
    with connected(address) as client:
        from hornbeam.cli.distributed.clustering import SpreadExploration

        yield SpreadExploration(request, client, paths)
