"""What judging a model finds, as plain values for text, JSON and the report to draw on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.data.table import Table

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Estimate:
    value: float  # NaN where it has no meaning, as the precision of a class never predicted
    margin: float  # half the width of a 95% interval; NaN if one row or group is all there is

    @property
    def is_positive(self) -> bool:
        """Whether it is above 0 by more than chance explains."""
        return self.value > self.margin


@dataclass(frozen=True)
class ClassScore:
    label: Any
    rows: int
    precision: Estimate
    recall: Estimate
    auc: Estimate  # against all other classes


@dataclass(frozen=True)
class Scorecard:
    """Scores by name: "rmse", "mae" and "r2", or "log_loss", "accuracy" and "auc"."""

    rows: int
    model: dict[str, float]
    margins: dict[str, float]  # of `model`, as in `Estimate`
    constant: dict[str, float]  # of always guessing the mean, or the classes' shares
    loss: str  # the score that models are ranked by
    gain: Estimate  # the share of the constant guess's loss that the model removes
    classes: tuple[ClassScore, ...] = ()
    is_imbalanced: bool = False


@dataclass(frozen=True)
class Fold:
    rows: Rows  # those that its model never saw, as positions in the table
    model: Any = None  # as `fit` returned it; None if it was not kept, or had one class to learn
    seconds: float = 0.0  # to fit, without compiling


@dataclass(frozen=True)
class Predictions:
    """Rows, and what was predicted for each by a model that had not seen it."""

    rows: Rows  # positions in the table, one fold after another
    targets: Floats  # numbers, or places among the classes; -1 is a class that the model lacks
    predicted: Floats  # (rows,), or probabilities as (rows, classes)
    constant: Floats  # the constant guess, in the same shape
    weights: Floats
    units: Rows  # rows that are not independent evidence, such as a group's, share a number
    folds: tuple[Fold, ...] = ()

    def take(self, places: Rows) -> "Predictions":
        """Some of them, without the folds."""
        arrays = self.rows, self.targets, self.predicted, self.constant, self.weights, self.units
        return Predictions(*(each[places] for each in arrays))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Flag:
    column: str
    reason: str  # a clause, such as "it only numbers the rows"


@dataclass(frozen=True)
class Audit:
    """What in a table could make a score too kind."""

    left_out: tuple[Flag, ...] = ()  # ids, and the column of groups
    leaks: tuple[Flag, ...] = ()  # still in the model
    duplicates: int = 0  # rows that copy an earlier one; no split parts them from it
    advice: tuple[str, ...] = ()  # sentences, such as one that suggests --time


@dataclass(frozen=True)
class Importance:
    column: str
    rise: Estimate  # of the held-out loss, in its units, when the column is shuffled


@dataclass(frozen=True)
class Subject:
    """The table, and the question that is asked of it."""

    source: str  # the file's name
    target: str
    classes: NDArray[Any] | None  # None for regression
    table: Table | Matrix  # the columns in use, and the rows that have a target
    method: str  # how rows were held out, such as "5-fold cross-validation"; "" for a new table
    audit: Audit = field(default_factory=Audit)
    n_unused_rows: int = 0  # of the file: those with no target, or no weight


@dataclass(frozen=True)
class Finding:
    """One model, judged."""

    subject: Subject
    model: Any  # the estimator, fitted on every row
    predictions: Predictions | None  # None, as are the scores, with too few rows to hold any out
    scores: Scorecard | None
    importances: tuple[Importance, ...] = ()  # largest first


@dataclass(frozen=True)
class Entry:
    family: str
    scores: Scorecard
    behind: Estimate  # its loss less that of the best, paired row by row
    seconds: float  # for one fit, without compiling
    n_bytes: int  # of one saved model


@dataclass(frozen=True)
class Comparison:
    """Several families, judged on the same folds."""

    subject: Subject
    entries: tuple[Entry, ...]  # best first
    refusals: dict[str, str]  # by family: why it has no entry
