"""From examples to a boosted member: the feature map, the bins, and how many rounds."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.feature_map import N_FOLDS, FeatureMap, Statistic, fit_statistic, wide_categories
from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema
from hornbeam.ensemble.boosting import Floats, Round, boost
from hornbeam.ensemble.progress import progress_bar
from hornbeam.ensemble.settings import PLAIN_ROUNDS, BoostingSettings
from hornbeam.estimator.examples import Examples
from hornbeam.losses.evaluation import Rows
from hornbeam.losses.objectives import Objective
from hornbeam.model.member import Member
from hornbeam.runtime.memory import require_memory
from hornbeam.runtime.team import Board, Team
from hornbeam.tree.dataset import build_dataset
from hornbeam.tree.format import LEAF, join
from hornbeam.validation.splits import hold_out, random_folds

MAX_STATISTICS = 16  # for one column: one for each of the commonest classes
_NO_ROWS = np.zeros(0, np.bool_)


@dataclass(frozen=True)
class Fit:
    member: Member
    gains: Floats  # of the new trees, by the schema's columns
    training_losses: Floats
    held_out_losses: Floats  # empty if no rows were held out


@dataclass(frozen=True)
class Training:
    schema: Schema
    examples: Examples
    validation: Examples | None
    new_objective: Callable[[Rows, Board, bool], Objective]
    settings: BoostingSettings
    earlier: Member | None  # to continue from
    team: Team
    verbose: bool

    def run(self) -> Fit:
        examples, settings, schema = self.examples, self.settings, self.schema
        parts = [examples] if self.validation is None else [examples, self.validation]
        n_rows, n_outputs = examples.table.n_rows, examples.n_outputs
        require_memory(8 * n_rows * n_outputs, f"Scores for {n_outputs:,} classes")

        feature_map, in_use, matrix = self._map_features(schema.encode(examples.table))
        matrices = [matrix, *(feature_map.apply(schema.encode(each.table)) for each in parts[1:])]
        signs = np.pad(settings.monotone, (0, len(feature_map.statistics)))
        settings = replace(settings, monotone=signs)
        in_use = in_use or {0: 1}  # with no column to split on, an empty one keeps the shapes right
        data = build_dataset(
            matrix,
            in_use,
            self.team,
            weights=examples.weights,
            max_bins=settings.max_bins,
            monotone=signs,
            more_rows=matrices[1] if self.validation else None,
        )

        def train(
            held_out: NDArray[np.bool_], rounds: range, patience: int | None
        ) -> tuple[Floats, list[Round]]:
            objective = self.new_objective(
                _rows(parts, held_out), self.team.board, settings.is_newton
            )
            baseline, scores = self._start(objective, parts, matrices)
            title, total = ("Searching", None) if patience else ("Boosting", len(rounds))
            with progress_bar(self.verbose, title, total) as on_round:
                done = boost(
                    data, objective, scores, settings, self.team, rounds, patience, on_round
                )
            return baseline, done

        first = self.earlier.trees.n_trees // n_outputs if self.earlier else 0
        held_out = self._held_out(data.n_rows)
        patience = settings.patience if len(held_out) else None
        more = settings.round_limit if patience else PLAIN_ROUNDS
        baseline, done = train(held_out, range(first, settings.n_rounds or first + more), patience)
        held_out_losses = [each.held_out_loss for each in done] if len(held_out) else []
        if settings.n_rounds is None and patience and self.validation is None:
            # The held-out rows have chosen the number of rounds. Now learn from them too.
            baseline, done = train(_NO_ROWS, range(first, first + len(done)), None)

        earlier_trees = [self.earlier.trees] if self.earlier else []
        trees = join([*earlier_trees, *(tree for each in done for tree in each.trees)])
        gains = np.concatenate([[], *(gains for each in done for gains in each.gains)])
        columns = trees.nodes["column"][len(trees.nodes) - len(gains) :]
        sources = feature_map.sources(schema)[columns[columns != LEAF]]
        return Fit(
            Member(schema, feature_map, baseline, trees),
            np.bincount(sources, gains[columns != LEAF], len(schema.fields)).astype(np.float64),
            np.array([each.training_loss for each in done]),
            np.array(held_out_losses),
        )

    def _held_out(self, n_rows: int) -> NDArray[np.bool_]:
        examples, settings = self.examples, self.settings
        if self.validation is not None:
            return np.arange(n_rows) >= examples.table.n_rows
        if settings.patience is None:
            return _NO_ROWS
        classes = None if examples.classes is None else examples.targets.astype(np.intp)
        held_out = hold_out(n_rows, settings.validation_fraction, settings.seed, classes)
        return held_out if held_out.any() else _NO_ROWS

    def _start(
        self,
        objective: Objective,
        parts: list[Examples],
        matrices: list[Matrix],
    ) -> tuple[Floats, Floats]:
        """The model's starting constant, and the rows' scores before the first new tree."""
        scores = _offsets(parts)
        if self.earlier:
            baseline = self.earlier.baseline
        else:
            baseline = (
                np.zeros(len(scores))
                if self.settings.starts_at_zero
                else objective.best_constant(scores)
            )
        scores += baseline[:, None]
        if self.earlier:
            predictor, at = self.earlier.predictor, 0
            for matrix in matrices:
                so_far = scores[:, at : at + matrix.n_rows].T.copy()
                predictor.add_to(so_far, matrix)
                scores[:, at : at + matrix.n_rows] = so_far.T
                at += matrix.n_rows
        return baseline, scores

    def _map_features(self, matrix: Matrix) -> tuple[FeatureMap, dict[int, int], Matrix]:
        """The feature map, the inner columns for new trees, and those of the training rows.

        Earlier trees keep the statistics that they were grown on. New trees share them only if
        the data is the same, since otherwise they could hold some of these rows' own targets.
        """
        statistics, values = self._fit_statistics(matrix)
        kept = self.earlier.feature_map.statistics if self.earlier else ()
        latest = kept[len(kept) - len(statistics) :]
        if len(latest) == len(statistics) and all(map(Statistic.equals, latest, statistics)):
            kept = kept[: len(kept) - len(statistics)]
        feature_map = FeatureMap((*kept, *statistics))
        retired = range(matrix.n_columns, matrix.n_columns + len(kept))
        in_use = {j: n for j, n in feature_map.splittable(self.schema).items() if j not in retired}
        return feature_map, in_use, FeatureMap(kept).apply(matrix).extended(values)

    def _fit_statistics(self, matrix: Matrix) -> tuple[list[Statistic], list[Floats]]:
        examples, sources = self.examples, wide_categories(self.schema)
        if not sources:
            return [], []
        objective = self.new_objective(_rows([examples], _NO_ROWS), self.team.board, True)
        scores = _offsets([examples])
        scores += objective.best_constant(scores)[:, None]
        objective.assess(scores)
        outputs = [0]
        if examples.n_outputs > 1:
            counts = np.bincount(examples.targets.astype(np.intp), minlength=examples.n_outputs)
            outputs = np.argsort(-counts, kind="stable")[:MAX_STATISTICS].tolist()
        folds, pairs = (
            random_folds(matrix.n_rows, N_FOLDS, self.settings.seed),
            np.empty((matrix.n_rows, 2)),
        )
        fitted = []
        for output in outputs:
            objective.derive(self.team.board, scores, output, pairs.ravel())
            fitted += [fit_statistic(self.schema, matrix, each, pairs, folds) for each in sources]
        return [statistic for statistic, _ in fitted], [values for _, values in fitted]


def _end_to_end(arrays: list[Floats]) -> Floats:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _rows(parts: list[Examples], held_out: NDArray[np.bool_]) -> Rows:
    weights = np.zeros(0)
    if any(each.weights is not None for each in parts):
        weights = _end_to_end(
            [np.ones(len(each.targets)) if each.weights is None else each.weights for each in parts]
        )
    return Rows(_end_to_end([each.targets for each in parts]), weights, held_out)


def _offsets(parts: list[Examples]) -> Floats:
    """A fresh (n_outputs, n_rows) array of each row's offset."""
    offsets, at = np.zeros((parts[0].n_outputs, sum(len(each.targets) for each in parts))), 0
    for each in parts:
        if each.offsets is not None:
            offsets[:, at : at + len(each.targets)] = each.offsets
        at += len(each.targets)
    return offsets
