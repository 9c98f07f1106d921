"""`cluster` on a Dask cluster. The sample chooses the columns, and describes the clusters."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

import hornbeam.dask
from hornbeam.cli.distributed.folder import Folder
from hornbeam.cli.distributed.predicting import output_blocks
from hornbeam.cli.exploring import Exploration, Request
from hornbeam.cli.results import Applier, Results, write_blocks
from hornbeam.dask.partitions import Part
from hornbeam.dask.waiting import compute
from hornbeam.data.files import TableFile, is_parquet
from hornbeam.data.kinds import Kind


def _chosen(columns: list[str], file: TableFile, first_row: int) -> Part:
    return Part(file.table.select(columns))


class SpreadExploration(Exploration):
    """`file` and `X` are the sample."""

    def __init__(self, request: Request, client: Any, paths: list[str]) -> None:
        self._client, self._paths = client, paths
        super().__init__(request)
        self.n_rows = self._folder.n_rows

    def _read(self, kinds: dict[str, Kind]) -> TableFile:
        request = self.request
        self._folder = folder = Folder(
            self._client, request.table, self._paths, request.reading, kinds
        )
        return folder.joined(compute(self._client, folder.tasks(folder.sampler)))

    def _learn(self, estimator: Any) -> None:
        partitions = self._folder.partitions(partial(_chosen, self.X.names or []))
        estimator.model_ = hornbeam.dask.KMeans(**estimator.get_params()).fit(partitions).model_
        estimator.labels_ = estimator.predict(self.X)

    def write_clusters(self, estimator: Any) -> tuple[Results, list[int]]:
        request, sizes, labels = self.request, np.zeros(estimator.n_clusters_, int), []
        applier = Applier(estimator.model_, is_parquet(request.output))

        def blocks() -> Iterator[pa.Table]:
            job = self._folder.paths, self._folder.options, applier, request.keep
            for block in output_blocks(self._client, *job):
                sizes[:] += np.bincount(block["cluster"], minlength=len(sizes))
                yield block

        if request.output or not request.as_json:
            write_blocks(blocks(), request.output)
        else:
            labels = [chunk for block in blocks() for chunk in block["cluster"].chunks]
        if request.model_path:
            estimator.save(request.model_path)
        return {"cluster": pa.chunked_array(labels, pa.int32())}, sizes.tolist()
