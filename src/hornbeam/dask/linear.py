"""Linear models. Their solvers ask only for sums, which here come from every partition."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import is_classifier

from hornbeam.dask.base import OnCluster, labelled
from hornbeam.dask.encoding import filling
from hornbeam.dask.holders import Holders
from hornbeam.dask.keeper import in_order
from hornbeam.dask.partitions import is_spread
from hornbeam.dask.sample import take_sample
from hornbeam.dask.slabs import Floats, Slab
from hornbeam.dask.table import survey
from hornbeam.data.design import Design
from hornbeam.data.encoding import Encoding
from hornbeam.linear import estimators as local
from hornbeam.linear.base import Facts, LinearEstimator
from hornbeam.linear.shard import Result, Shard
from hornbeam.linear.unseen import Sample
from hornbeam.model.linear import linear_layout
from hornbeam.runtime.blas import one_blas_thread
from hornbeam.runtime.team import Team

_ROW_BYTES = 16  # a target and a weight
_MOST_SAMPLED_COLUMNS = 20_000  # a wider table is sparse, and the sample would not be


class _Piece(NamedTuple):
    first_row: int
    dense: Any
    sparse: Any
    targets: Floats
    weights: Floats | None


def _cut_piece(slab: Slab, encoding: Encoding) -> _Piece:
    design = encoding.encode(slab.matrix)
    return _Piece(slab.first_row, design.dense, design.sparse, slab.targets, slab.weights)


class _Share:
    """A shard keeps only caches, so one that is rebuilt has nothing to catch up on."""

    def __init__(self, pieces: list[_Piece]) -> None:
        self._shards = {
            first_row: Shard(Design(dense, sparse), targets, weights, Team(1), first_row)
            for first_row, dense, sparse, targets, weights in pieces
        }

    def each(self, job: Callable[..., Result], *arguments: Any) -> dict[int, Result]:
        with np.errstate(all="ignore"):
            return {key: job(shard, *arguments) for key, shard in self._shards.items()}


class _AllShards:
    def __init__(self, holders: Holders) -> None:
        self._holders = holders

    def each(self, job: Callable[..., Result], *arguments: Any) -> list[Result]:
        return in_order(self._holders.ask("each", job, *arguments))


class _Linear(OnCluster, LinearEstimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn one target from a Dask frame or array, on the current client's workers."""
        if not is_spread(X):
            return super().fit(X, y, sample_weight)
        self.check_params()
        table = survey(
            labelled(X, y, sample_weight=sample_weight),
            self.categorical_features,
            is_classifier=is_classifier(self),
            class_weight=getattr(self, "class_weight", None),
        )
        census, layout, sample = table.census, linear_layout(table.schema), None
        if not census.classes and len(table.schema.fields) <= _MOST_SAMPLED_COLUMNS:
            slab = take_sample(table).slab
            sample = Sample(slab.matrix, slab.targets, slab.weights)
        unit = census.weight / census.n_rows
        facts = Facts(layout, table.reader.classes, unit, census.target, sample)

        pieces = table.tasks(_cut_piece, filling(table, layout))
        row_bytes = census.n_bytes / census.n_rows + _ROW_BYTES
        n_bytes = table.bytes_by_partition(row_bytes)
        with (
            Holders(table.client, pieces, n_bytes, _Share) as holders,
            np.errstate(all="ignore"),
            one_blas_thread(),
        ):
            self._learn(_AllShards(holders), facts)
        return self


class LinearRegression(_Linear, local.LinearRegression):
    """`hornbeam.LinearRegression`, fitted on a cluster."""


class Ridge(_Linear, local.Ridge):
    """`hornbeam.Ridge`, fitted on a cluster."""


class LogisticRegression(_Linear, local.LogisticRegression):
    """`hornbeam.LogisticRegression`, fitted on a cluster."""
