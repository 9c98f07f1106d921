"""Plain and automatic fits on a cluster. The sample places the edges and picks the pairs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.automatic import N_FOLDS, Automatic
from hornbeam.boosting.crew import Crew, Job, Run
from hornbeam.boosting.features import Features, automatic_sources
from hornbeam.boosting.goal import NO_ROWS, Goal
from hornbeam.boosting.plain import PlainTraining
from hornbeam.boosting.recipes import count_bins
from hornbeam.boosting.rounds import Booster
from hornbeam.boosting.screening import choose_pairs
from hornbeam.dask.boosting.ground import Bins, Ground
from hornbeam.dask.slabs import Floats
from hornbeam.dask.statistics import Deriver
from hornbeam.data.feature_map import wide_categories
from hornbeam.errors import InputError
from hornbeam.runtime.team import Team
from hornbeam.tree.dataset import Dataset, build_dataset


def _features(ground: Ground, deriver: Deriver) -> Features:
    """The sample's."""
    return Features(deriver.feature_map, deriver.inner(ground.sample.slab), deriver.in_use)


def _bins(ground: Ground, deriver: Deriver, features: Features, max_bins: int, team: Team) -> Bins:
    example = build_dataset(
        features.matrix,
        features.in_use,
        team,
        weights=ground.sample.slab.weights,
        max_bins=max_bins,
        monotone=np.pad(ground.settings.monotone, (0, features.feature_map.n_derived)),
        known_edges=ground.sample.known_edges(max_bins),
    )
    return Bins(deriver, example)


class PlainOnCluster(PlainTraining):
    def __init__(self, ground: Ground, team: Team) -> None:
        settings, self.schema, self._ground = ground.settings, ground.table.schema, ground
        self._hold_out = ground.hold_out(settings.validation_fraction)
        self.has_validation = ground.has_validation
        self.can_hold_out = ground.has_validation or (
            settings.patience is not None and 0 < self._hold_out(ground.sample.slab).mean() < 1
        )
        apart = self._hold_out if ground.has_validation else None
        deriver = ground.deriver(wide_categories(self.schema), apart, with_counts=False)
        self.feature_map = deriver.feature_map
        signs = np.pad(settings.monotone, (0, self.feature_map.n_derived))
        self.settings = replace(settings, monotone=signs)
        self._bins = _bins(ground, deriver, _features(ground, deriver), settings.max_bins, team)

    def _new_booster(self, holds_out: bool) -> tuple[Floats, Booster]:
        ground = self._ground
        job = Job(self._bins.sized(ground.count_rows(holds_out)), self.settings)
        (booster,) = ground.boosters(self._bins, [job], self._hold_out if holds_out else None)
        return ground.baseline, booster


class AutomaticOnCluster(Automatic):
    """The race has one fold, as on one machine for any table this large."""

    def __init__(self, ground: Ground, team: Team) -> None:
        self.schema, self.settings = ground.table.schema, ground.settings
        self.objective, self.n_outputs = ground.objective, len(ground.baseline)
        self._ground, self._team, self._sources = ground, team, automatic_sources(self.schema)
        is_given = "validation_fraction" in self.settings.given
        self._hold_out = ground.hold_out(
            self.settings.validation_fraction if is_given else 1 / N_FOLDS
        )
        if not len(self._judged()[0]):
            raise InputError(
                "validation_fraction is too small to hold out any of the sample's rows."
            )

        deriver = ground.deriver(self._sources, None, with_counts=True)
        inner, goal = deriver.inner(ground.sample.slab), ground.goal_of(ground.sample.slab)
        pairs = choose_pairs(self.schema, inner, self._bin(deriver).example, goal, team)
        self._final_bins = self._bin(replace(deriver, pairs=pairs))
        self.feature_map = self._final_bins.deriver.feature_map
        self._race_bins = self._final_bins
        if self._sources:  # fitted afresh, so that they know nothing of the held-out rows
            blind = ground.deriver(self._sources, self._hold_out, with_counts=True)
            self._race_bins = self._bin(replace(blind, pairs=pairs))

    def _bin(self, deriver: Deriver) -> Bins:
        ground = self._ground
        features = _features(ground, deriver).without_large_sets()
        max_bins = count_bins(self.settings, ground.table.n_rows)
        return _bins(ground, deriver, features, max_bins, self._team)

    def _folds(self) -> Iterator[tuple[Dataset, NDArray[np.bool_]]]:
        yield self._race_bins.sized(self._ground.count_rows(True)), NO_ROWS

    def _all_rows(self) -> Dataset:
        return self._final_bins.sized(self._ground.count_rows(False))

    def _without(self, data: Dataset, columns: range) -> Dataset:
        """The workers still tally them, which spares a second copy of the bins."""
        return replace(data, features=data.features[~np.isin(data.features["column"], columns)])

    def _crew(self, jobs: list[Job], is_race: bool) -> Crew:
        bins, hold_out = (self._race_bins, self._hold_out) if is_race else (self._final_bins, None)
        boosters = self._ground.boosters(bins, jobs, hold_out)
        return Crew(
            [Run(each, self._ground.baseline, each.assess()[1]) for each in boosters], Team(1)
        )

    def _judged(self) -> tuple[NDArray[np.intp], Goal]:
        """As places in the sample of the last table."""
        sample = self._ground.samples[-1].slab
        places = np.flatnonzero(self._hold_out(sample))
        return places, self._ground.goal_of(sample).take(places)
