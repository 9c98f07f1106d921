"""The boosting estimators, for Dask frames and arrays."""

from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from hornbeam.boosting import estimators as local
from hornbeam.boosting.base import GradientBoosting
from hornbeam.boosting.folds import AutomaticTraining
from hornbeam.boosting.plain import Fit
from hornbeam.boosting.settings import BoostingSettings, resolve
from hornbeam.dask.base import OnCluster, labelled
from hornbeam.dask.boosting.ground import Ground
from hornbeam.dask.boosting.training import AutomaticOnCluster, PlainOnCluster
from hornbeam.dask.partitions import is_spread
from hornbeam.dask.sample import Sample, take_sample
from hornbeam.dask.table import SpreadTable, survey
from hornbeam.errors import InputError
from hornbeam.losses.choice import NewObjective, choose_loss
from hornbeam.runtime.team import Team, count_threads
from hornbeam.validation.stacking import keeping_copies_together


class _Boosting(OnCluster, GradientBoosting):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        offset: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        offset_val: Any = None,
    ) -> Self:
        """Learn from a Dask frame or array, on the current client's workers."""
        per_row = {"groups": groups, "time": time, "offset": offset}
        if not is_spread(X):
            validation = {"X_val": X_val, "y_val": y_val, "offset_val": offset_val}
            validation["sample_weight_val"] = sample_weight_val
            return super().fit(X, y, sample_weight, **per_row, **validation)
        given = self._given(offset, X_val, y_val, offset_val)
        if self.warm_start and hasattr(self, "model_"):
            raise InputError("On a cluster, warm_start cannot continue a model. Fit afresh.")

        class_weight = given.get("class_weight")
        kind: Any = {"is_classifier": is_classifier(self), "class_weight": class_weight}
        partitions = labelled(X, y, sample_weight=sample_weight, **per_row)
        tables = [table := survey(partitions, self.categorical_features, **kind)]
        if X_val is not None:
            per_row = {"sample_weight": sample_weight_val, "offset": offset_val}
            partitions = labelled(X_val, y_val, "_val", **per_row)
            tables.append(survey(partitions, None, **kind, after=table))
        settings = resolve(given, table.schema, table.n_rows, table.class_counts, len(tables) > 1)
        classes = table.reader.classes
        ranges = [np.array(each.census.target_range) for each in tables]
        link, objective = choose_loss(self.loss, given.get("quantile"), classes, ranges)

        samples = [take_sample(each, prefers_whole=settings.is_automatic) for each in tables]
        fit = _train(tables, samples, objective, settings, self.n_jobs)
        self._keep(fit, link, table.census.target, tables[-1].examples(samples[-1].slab))
        if not (samples[-1].is_whole and tables[-1].keeps_every_row):
            self._held_out = None  # its rows would be numbered within the sample
        return self


def _train(
    tables: list[SpreadTable],
    samples: list[Sample],
    objective: NewObjective,
    settings: BoostingSettings,
    n_jobs: int | None,
) -> Fit:
    if settings.is_automatic and all(each.is_whole for each in samples):
        # The driver has every row already, and thousands of trees would be all round trips.
        parts = [each.examples(sample.slab) for each, sample in zip(tables, samples, strict=True)]
        splitter = parts[0].splitter(samples[0].slab.groups, samples[0].slab.times, settings.seed)
        if len(parts) == 1:
            splitter = keeping_copies_together(splitter, parts[0].table, parts[0].targets)
        with Team(count_threads(n_jobs)) as team:
            job = tables[0].schema, parts, objective, settings, splitter, team
            return AutomaticTraining(*job).run()
    kind = AutomaticOnCluster if settings.is_automatic else PlainOnCluster
    with Ground(tables, samples, objective, settings) as ground:
        with Team(count_threads(n_jobs)) as team:  # its threads would only idle during the rounds
            training = kind(ground, team)
        return training.run()


class GradientBoostingRegressor(_Boosting, local.GradientBoostingRegressor):
    """`hornbeam.GradientBoostingRegressor`, fitted on a cluster."""


class GradientBoostingClassifier(_Boosting, local.GradientBoostingClassifier):
    """`hornbeam.GradientBoostingClassifier`, fitted on a cluster."""
