"""Permutation importance: how much worse a model predicts once a column is shuffled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.explain.probing import predictions, used_columns, with_column
from hornbeam.explain.rows import Floats, drawn_by_weight, weighted_sample
from hornbeam.model.model import Model
from hornbeam.validation.scores import loss_and_pulls, row_losses

# Past this many shuffled rows, another repeat hardly narrows the error.
_ENOUGH_ROWS, _MOST_REPEATS = 5_000, 10
_LEAST_ROWS = 200  # however small the budget


@dataclass(frozen=True)
class Importance:
    """By column, in the table's order: the rise in the loss when that column is shuffled."""

    names: list[str]
    mean: Floats
    standard_error: Floats  # from the choice of rows, and from the shuffles
    metric: str  # "rmse" or "log_loss"
    loss: float  # with nothing shuffled
    n_rows: int

    def ranked(self) -> list[tuple[str, float, float]]:
        """Each column's name, mean and standard error, the most important first."""
        entries = zip(self.names, self.mean.tolist(), self.standard_error.tolist(), strict=True)
        return sorted(entries, key=lambda entry: -entry[1])


class Shuffling:
    """A model, rows that are new to it, and the shuffles that each column will get.

    On its training rows, noise that the model memorised would seem to matter.
    """

    def __init__(
        self,
        model: Model[Any],
        matrix: Matrix,
        targets: NDArray[Any],  # for a classifier, places in `model.classes`
        weights: Floats | None = None,
        *,
        offset: Floats | None = None,  # as `Model.scores` takes it
        n_repeats: int | None = None,  # None is more for fewer rows
        max_rows: int | None = None,
        budget: int | None = None,  # about the most rows to predict, over all columns and repeats
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        rng, wanted = np.random.default_rng(seed), _ENOUGH_ROWS
        self.columns: list[int] = used_columns(model).tolist()  # the others' rises are 0
        if budget is not None:
            affordable = max(budget // max(len(self.columns), 1), _LEAST_ROWS)
            wanted, max_rows = min(wanted, affordable), min(max_rows or affordable, affordable)
        self.rows, self.shares = weighted_sample(matrix.n_rows, weights, max_rows, rng)
        n_rows = len(self.rows)
        n_repeats = n_repeats or min(max(round(wanted / n_rows), 1), _MOST_REPEATS)
        self._shuffles = [drawn_by_weight(self.shares, n_rows, rng) for _ in range(n_repeats)]
        self._model, self._targets, self._n_jobs = model, targets[self.rows], n_jobs
        self._matrix = matrix.take(self.rows) if n_rows < matrix.n_rows else matrix
        self._offset = None if offset is None else offset[self.rows]
        self.losses = self._row_losses(self._matrix)
        if 1 < n_repeats <= 2 * _ENOUGH_ROWS // n_rows:  # few rows: predict all repeats at once
            copies = np.tile(np.arange(n_rows), n_repeats)
            self._matrix, self._targets = self._matrix.take(copies), self._targets[copies]
            self._offset = None if self._offset is None else self._offset[copies]
            self._shuffles = [np.concatenate(self._shuffles)]

    def _row_losses(self, matrix: Matrix) -> Floats:
        scores = self._model.scores(matrix, self._offset, self._n_jobs)
        return row_losses(self._targets, predictions(self._model, scores))

    def rises(self, column: int) -> Floats:
        """For each of `rows`: how far its squared error or log loss rises, over the shuffles."""
        values, total = self._matrix.column(column), np.zeros(len(self.rows))
        for order in self._shuffles:
            shuffled = with_column(self._matrix, column, values[order])
            losses = self._row_losses(shuffled).reshape(-1, len(self.rows))
            total += (losses - self.losses).mean(axis=0)
        return total / len(self._shuffles)

    def importance(self) -> Importance:
        names, is_root = list(self._model.schema.names), self._model.classes is None
        loss, pulls = loss_and_pulls(self.losses, self.shares, is_root)
        mean, error = np.zeros((2, len(names)))
        for column in self.columns:
            losses = self.losses + self.rises(column)
            worse, its_pulls = loss_and_pulls(losses, self.shares, is_root)
            mean[column], error[column] = worse - loss, np.sqrt(np.sum((its_pulls - pulls) ** 2))
        metric = "rmse" if is_root else "log_loss"
        return Importance(names, mean, error, metric, loss, len(self.rows))
