"""k-means: starts are found on a weighted sample, and Lloyd's algorithm then runs on every row."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from hornbeam.cluster import estimator as local
from hornbeam.cluster.clustering import Clustering
from hornbeam.cluster.lloyd import settle
from hornbeam.cluster.search import Quota, draw_sample, sample_size
from hornbeam.cluster.shards import Grid, Points, Shard, Strays, Totals, new_shard
from hornbeam.dask.base import OnCluster
from hornbeam.dask.encoding import measure_table
from hornbeam.dask.holders import Holders
from hornbeam.dask.keeper import in_order
from hornbeam.dask.partitions import is_spread, partitions_of
from hornbeam.dask.slabs import Floats, Slab
from hornbeam.dask.table import survey
from hornbeam.data.design import Design
from hornbeam.data.encoding import Encoding
from hornbeam.data.moments import column_moments
from hornbeam.data.table import is_dask
from hornbeam.estimator.parameters import seed_from
from hornbeam.runtime.random import seed_for, uniform
from hornbeam.runtime.team import Team, count_threads

_ROW_BYTES = 24  # a label, a bound, a weight and an error
_EXACT = -1  # in place of a partition, for sums of integers, whose order cannot matter


class _Piece(NamedTuple):
    first_row: int
    dense: Any
    sparse: Any
    weights: Floats | None


def _cut_piece(slab: Slab, encoding: Encoding, dtype: np.dtype) -> _Piece:
    design = encoding.encode(slab.matrix)
    design = (design if design.dtype == dtype else design.in_double()).densified_if_cheap()
    return _Piece(slab.first_row, design.dense, design.sparse, slab.weights)


class _Share:
    """Each command brings its centres, so a share that is rebuilt has nothing to catch up on."""

    def __init__(self, grid: Grid, pieces: list[_Piece]) -> None:
        self._points = {
            each.first_row: Points(Design(each.dense, each.sparse), each.weights, grid)
            for each in pieces
        }
        self._shards: dict[int, Shard] = {}

    def _assigned(self, centres: Floats) -> dict[int, Shard]:
        for key, points in self._points.items():
            if key not in self._shards:
                self._shards[key] = new_shard(points, len(centres), Team(1))
            self._shards[key].assign(centres)
        return self._shards

    def weight_capped_at(self, cap: float) -> dict[int, float]:
        return {
            key: float(each.weighted(np.ones(each.design.n_rows)).clip(0, cap).sum())
            for key, each in self._points.items()
        }

    def sample(self, quota: Quota | None, seed: int) -> dict[int, Any]:
        taken = {}
        for key, points in self._points.items():
            design, weights = points.design, points.weights
            if quota:
                draws = uniform(seed, key + np.arange(design.n_rows))
                design, weights = draw_sample(points, quota, draws, Team(1))
            taken[key] = design.dense, design.sparse, weights
        return taken

    def totals(self, centres: Floats) -> dict[int, Any]:
        """Each cluster's sums, and then its weight."""
        shards = self._assigned(centres).values()
        return {_EXACT: sum(np.column_stack(each.totals()) for each in shards)}

    def strays(self, centres: Floats, count: int) -> dict[int, Strays]:
        return {key: each.strays(centres, count) for key, each in self._assigned(centres).items()}

    def inertia(self, centres: Floats) -> dict[int, float]:
        return {
            key: float(each.points.weighted(each.squared_errors(centres)).sum())
            for key, each in self._assigned(centres).items()
        }


class _AllShards:
    def __init__(self, holders: Holders) -> None:
        self._holders = holders

    def assign(self, centres: Floats) -> None:
        self._centres = centres

    def totals(self) -> Totals:
        totals = np.sum(in_order(self._holders.ask("totals", self._centres)), axis=0)
        return Totals(totals[:, :-1], totals[:, -1])

    def strays(self, centres: Floats, count: int) -> Strays:
        found = in_order(self._holders.ask("strays", centres, count))
        every = Strays(*map(np.concatenate, zip(*found, strict=True)))
        worst = np.argsort(-every.errors, kind="stable")[:count]
        return Strays._make(each[worst] for each in every)

    def inertia(self, centres: Floats) -> float:
        return math.fsum(self._holders.ask("inertia", centres).values())

    def weight_capped_at(self, cap: float) -> float:
        return math.fsum(self._holders.ask("weight_capped_at", cap).values())

    def sample(self, quota: Quota | None, seed: int, team: Team) -> Points:
        parts = in_order(self._holders.ask("sample", quota, seed))
        if all(rest is None for _, rest, _ in parts):
            design = Design(np.vstack([dense for dense, _, _ in parts]))
        else:
            blocks = [
                sparse.hstack([sparse.csr_array(each) for each in part[:2] if each is not None])
                for part in parts
            ]
            rows = sparse.csr_array(sparse.vstack(blocks))
            n_dense = min(dense.shape[1] for dense, _, _ in parts)
            design = Design(rows[:, :n_dense].toarray(), rows[:, n_dense:]).densified_if_cheap()
        weights = None if parts[0][2] is None else np.concatenate([each[2] for each in parts])
        points = Points.of(design, weights, column_moments(design, weights, team))
        return replace(points, is_sample=quota is not None)


class KMeans(OnCluster, local.KMeans):
    """`hornbeam.KMeans`, fitted on a cluster. `labels_` is a Dask series or array."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of a Dask frame or array, on the current client's workers."""
        if not is_spread(X):
            return super().fit(X, y, sample_weight)
        self.check_params()
        partitions = partitions_of(X, sample_weight=sample_weight)
        table = survey(partitions, self.categorical_features, keeps_weights=True)
        found, n_entries = measure_table(table, column_moments)
        encoding = found.encoding(self.standardize)
        design, moments = found.design, found.moments.divided(encoding.scales)
        design = design if (encoding.scales == 1).all() else design.in_double()
        heaviest = table.census.weight_range[1]
        grid = Grid.of(design, moments, heaviest)

        row_bytes = design.dtype.itemsize * n_entries / table.n_rows + _ROW_BYTES
        pieces = table.tasks(_cut_piece, encoding, design.dtype)
        n_bytes = table.bytes_by_partition(row_bytes)
        with Holders(table.client, pieces, n_bytes, partial(_Share, grid)) as holders:
            shards, size = _AllShards(holders), sample_size(table.n_rows, self._most_clusters())
            quota = None
            if size:
                quota = Quota.of(size, moments.weight, heaviest, shards.weight_capped_at)
            seed = seed_for(seed_from(self.random_state), "sample")
            with Team(count_threads(self.n_jobs)) as team:
                points = shards.sample(quota, seed, team)
                starts, curve = self._plan(points, encoding, team)
            runs = [settle(shards, grid, each, self.max_iter, self.tol) for each in starts]
            inertias = [shards.inertia(centres) for centres, _ in runs]
            centres, n_iter = runs[int(np.argmin(inertias))]
            shards.assign(centres)
            n_used = int(np.count_nonzero(shards.totals().weights))
        local.warn_of_empty_clusters(n_used, len(centres))
        self.model_ = Clustering(encoding, centres, min(inertias), n_iter, curve)
        if is_dask(X):
            self.labels_ = self.predict(X)
        return self
