"""The forest estimators, for Dask frames and arrays."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from hornbeam.dask.base import OnCluster, labelled
from hornbeam.dask.forest.bagger import ClusterBagger
from hornbeam.dask.forest.pools import Codebook, cut_piece
from hornbeam.dask.partitions import is_spread
from hornbeam.dask.sample import take_sample
from hornbeam.dask.slabs import Floats, Slab
from hornbeam.dask.splits import Splits
from hornbeam.dask.statistics import Deriver, with_statistics
from hornbeam.dask.table import SpreadTable, survey
from hornbeam.dask.waiting import started
from hornbeam.data.feature_map import wide_categories
from hornbeam.errors import InputError
from hornbeam.estimator.parameters import seed_from
from hornbeam.forest import random_forest as local
from hornbeam.forest.ensemble import Forest
from hornbeam.forest.problem import Problem, outcome_pairs
from hornbeam.forest.settings import count_of
from hornbeam.runtime.random import seed_for
from hornbeam.runtime.team import Team
from hornbeam.tree.ranked.ranking import build_ranks

MAX_TREE_ROWS = 1_000_000  # that a tree draws, unless `max_samples` says otherwise


def _outcomes(
    middle: float, counts: NDArray[np.intp] | None, seed: int, slab: Slab
) -> Iterator[Floats]:
    weights = np.ones(len(slab.rows)) if slab.weights is None else slab.weights
    return outcome_pairs(slab.targets, weights, middle, counts, seed)


def _deriver(table: SpreadTable, sample: Slab, seed: int) -> Deriver:
    outcomes = partial(_outcomes, float(np.median(sample.targets)), table.class_counts, seed)
    blank = Deriver(table.schema, Splits.of(sample, seed), None)
    return with_statistics(blank, table, wide_categories(table.schema), outcomes)


class _Forest(OnCluster, Forest):
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None
    ) -> Self:
        """Learn from a Dask frame or array, on the current client's workers."""
        if not is_spread(X):
            return super().fit(X, y, sample_weight, groups=groups, time=time)
        if self._earlier():
            raise InputError("On a cluster, warm_start cannot continue a model. Fit afresh.")
        given, seed = self._checked_params(), seed_from(self.random_state)
        table = survey(
            labelled(X, y, sample_weight=sample_weight, groups=groups, time=time),
            self.categorical_features,
            is_classifier=is_classifier(self),
            class_weight=given.get("class_weight"),
        )
        sample = take_sample(table)
        slab, schema, deriver = sample.slab, table.schema, _deriver(table, sample.slab, seed)
        inner, examples = deriver.inner(slab), table.examples(slab)
        ranks = build_ranks(inner, deriver.in_use, Team(1))
        splitter = examples.splitter(slab.groups, slab.times, seed)
        problem = Problem(
            examples, schema, deriver.feature_map, ranks, splitter, slab.matrix, inner
        )

        given, share = self._in_rows(given, table.n_rows)
        settings = self._settings(problem, given, seed_for(seed, "trees") // 2)
        codebook = Codebook.of(sample, inner, deriver.in_use)
        with started(table.client, table.tasks(cut_piece, deriver, codebook, slab.rows)) as pieces:
            rest = table.client, pieces, codebook, codebook.encode(inner), share
            model = self._reap(ClusterBagger(problem, settings, *rest))
        self.model_, self._bags = replace(model, target=table.census.target), None
        if not (sample.is_whole and table.keeps_every_row):
            self._oob_predictions = None  # they would not be one for each row
        return self

    def _in_rows(self, given: dict[str, Any], n_rows: int) -> tuple[dict[str, Any], float]:
        """The parameters with their shares as numbers of rows, and the share that a tree takes."""
        n_taken = max(count_of(given["max_samples"] or min(n_rows, MAX_TREE_ROWS), n_rows), 1)
        sizes = ("min_samples_leaf", "min_samples_split")
        counts = {name: count_of(given[name], min(n_rows, MAX_TREE_ROWS)) for name in sizes}
        if self.bootstrap:
            counts["max_samples"] = n_taken
        return given | counts, n_taken / n_rows


class RandomForestRegressor(_Forest, local.RandomForestRegressor):
    """`hornbeam.RandomForestRegressor`, fitted on a cluster."""


class RandomForestClassifier(_Forest, local.RandomForestClassifier):
    """`hornbeam.RandomForestClassifier`, fitted on a cluster."""


class ExtraTreesRegressor(_Forest, local.ExtraTreesRegressor):
    """`hornbeam.ExtraTreesRegressor`, fitted on a cluster."""


class ExtraTreesClassifier(_Forest, local.ExtraTreesClassifier):
    """`hornbeam.ExtraTreesClassifier`, fitted on a cluster."""
