"""All that a fit on a cluster starts from, and how it sets boosters to work there."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.crew import Job
from hornbeam.boosting.features import derivatives_by_group
from hornbeam.boosting.goal import Goal
from hornbeam.boosting.settings import BoostingSettings
from hornbeam.dask.boosting.booster import ClusterBooster
from hornbeam.dask.boosting.grower import most_leaves
from hornbeam.dask.boosting.pieces import Cutter, cut_piece
from hornbeam.dask.boosting.share import BoostingShare, Plan, assess_with
from hornbeam.dask.holders import Holders
from hornbeam.dask.placement import total_room
from hornbeam.dask.sample import Sample
from hornbeam.dask.slabs import Floats, Slab
from hornbeam.dask.splits import HoldOut, Splits
from hornbeam.dask.statistics import Deriver, with_statistics
from hornbeam.dask.table import SpreadTable
from hornbeam.errors import InputError
from hornbeam.losses.choice import NewObjective
from hornbeam.losses.objectives import Huber
from hornbeam.runtime.team import new_board
from hornbeam.tree.dataset import NOT_SPARSE, Dataset, with_bins

MAX_ROWS = 2**30  # a cell has 62 bits for the count and the hessian together
_COMFORTABLE = 0.8  # of the workers' room: past this, they keep one copy of the bins


def _goal_of(slab: Slab, like: Goal) -> Goal:
    return replace(like, targets=slab.targets, weights=slab.weights, offsets=slab.offsets)


def _derivatives(
    like: Goal, constant: Floats, parameter: float, counts: NDArray[np.intp] | None, slab: Slab
) -> Iterator[Floats]:
    goal = _goal_of(slab, like)
    objective, scores = goal.objective(new_board(1)), goal.fresh_offsets() + constant[:, None]
    assess_with(objective, scores, parameter)
    return derivatives_by_group(objective, scores, counts)


def _summary(table: SpreadTable, new_objective: NewObjective, settings: BoostingSettings) -> Goal:
    """A row for each class, or one with the mean target: all that most losses need to start."""
    census, unit = table.census, table.reader.weight_unit
    targets, weights = np.array([census.weighted_targets / census.weight]), None
    if classes := census.classes:
        targets = np.arange(len(classes.labels), dtype=np.float64)
        weights = classes.weights / unit if unit else classes.counts.astype(np.float64)
    return Goal(new_objective, settings, table.reader.n_outputs, targets, weights, None)


@dataclass(frozen=True)
class Bins:
    """How the workers are to bin their rows."""

    deriver: Deriver
    example: Dataset  # the sample's

    def sized(self, n_rows: int) -> Dataset:
        """A dataset of so many rows, whose bins are elsewhere."""
        return replace(self.example, by_column=np.empty((0, n_rows), np.uint8))


class Ground(ExitStack):
    """`tables` are the training rows, then perhaps the validation ones, each with its sample.

    Leaving its `with` block frees the workers' memory.
    """

    def __init__(
        self,
        tables: Sequence[SpreadTable],
        samples: Sequence[Sample],
        new_objective: NewObjective,
        settings: BoostingSettings,
    ) -> None:
        super().__init__()
        self.tables, self.samples, self.settings = tables, samples, settings
        self.table, self.sample, self.has_validation = tables[0], samples[0], len(tables) > 1
        if self.count_rows(True) > MAX_ROWS:
            raise InputError(f"Boosting takes at most {MAX_ROWS:,} rows.")
        self.splits = Splits.of(self.sample.slab, settings.seed)
        self._summary = _summary(self.table, new_objective, settings)
        self.objective = self._summary.objective(new_board(1))
        goal = self.goal_of(self.sample.slab)
        if goal.offsets is None and (self.objective.is_compiled or self.table.census.classes):
            goal = self._summary
        self._constant = goal.objective(new_board(1)).best_constant(goal.fresh_offsets())
        self.baseline = np.zeros(goal.n_outputs) if settings.starts_at_zero else self._constant

    def goal_of(self, slab: Slab) -> Goal:
        return _goal_of(slab, self._summary)

    def count_rows(self, holds_out: bool) -> int:
        return sum(each.n_rows for each in self.tables[: 1 + holds_out])

    def hold_out(self, share: float) -> HoldOut:
        return HoldOut(self.splits, share, self.table.n_rows if self.has_validation else None)

    def deriver(self, sources: list[int], hold_out: HoldOut | None, with_counts: bool) -> Deriver:
        """With statistics of the loss's derivatives at the best constant, as on one machine."""
        parameter = 0.0
        if sources and isinstance(self.objective, Huber):
            goal = self.goal_of(self.sample.slab)
            objective = goal.objective(new_board(1))
            objective.assess(goal.fresh_offsets() + self._constant)
            parameter = objective.parameter
        facts = self._summary, self._constant, parameter, self.table.class_counts
        blank = Deriver(self.table.schema, self.splits, hold_out)
        derivatives = partial(_derivatives, *facts)
        return with_statistics(blank, self.table, sources, derivatives, with_counts)

    def boosters(
        self, bins: Bins, jobs: Sequence[Job], hold_out: HoldOut | None
    ) -> list[ClusterBooster]:
        """One for each job, on the same bins. The workers first drop those of any earlier call."""
        self.close()
        tables, n_outputs = self.tables[: 1 + bool(hold_out)], len(self.baseline)
        is_joint = jobs[0].settings.has_joint_leaves and n_outputs > 1
        is_weighted = any(each.reader.weight_unit for each in tables)
        # For each output: a score for each job, perhaps an offset, and for joint trees derivatives.
        n_floats = n_outputs * (len(jobs) + (self.sample.slab.offsets is not None) + 2 * is_joint)
        n_floats += is_weighted + len(jobs) * (n_outputs > 1)
        cutter, row_bytes = self._cutter(bins, hold_out, 8 * n_floats)

        max_leaves = max(most_leaves(each.data, each.settings.tree) for each in jobs)
        loss = self._summary.new_objective, self.settings.is_newton
        plan = Plan(cutter.layout, *loss, self.baseline, len(jobs), max_leaves, is_joint)
        holders = Holders(
            self.table.client,
            [task for each in tables for task in each.tasks(cut_piece, cutter)],
            [size for each in tables for size in each.bytes_by_partition(row_bytes)],
            partial(BoostingShare, plan),
        )
        self.enter_context(holders)
        return [
            ClusterBooster(holders, plan, run, job.data, self.objective, job.settings, is_weighted)
            for run, job in enumerate(jobs)
        ]

    def _cutter(self, bins: Bins, hold_out: HoldOut | None, more: int) -> tuple[Cutter, float]:
        """And the bytes that a row will take, of which `more` are not its piece's."""
        example = bins.example
        no_bins = np.empty((len(example.features), 0), np.uint8)
        sampled = self.samples[-1].slab.rows
        cutter = Cutter(with_bins(example, no_bins), bins.deriver, hold_out, sampled)
        n_bytes = (cutter.row_bytes(example) + more) * self.count_rows(bool(hold_out))
        if n_bytes > _COMFORTABLE * total_room(self.table.client):
            dense = replace(example, features=example.features.copy())
            dense.features["common_bin"] = NOT_SPARSE
            example = with_bins(dense, example.by_column[:, :1].copy())
            cutter = replace(cutter, layout=with_bins(example, no_bins), is_lean=True)
        return cutter, cutter.row_bytes(example) + more
