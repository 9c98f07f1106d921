"""The forest estimators."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hornbeam.errors import InputError
from hornbeam.estimator.examples import read_examples
from hornbeam.estimator.parameters import is_auto
from hornbeam.estimator.supervised import Regressor
from hornbeam.forest.bagging import Bagger, ForestSettings, Judge
from hornbeam.forest.base import GrownToLimits, TreeClassifier
from hornbeam.forest.diagnostics import Diagnostics, Ledger
from hornbeam.forest.local import LocalBagger
from hornbeam.forest.problem import Floats, Problem
from hornbeam.forest.settings import count_of, tree_settings
from hornbeam.losses.links import Link
from hornbeam.model.model import Model
from hornbeam.model.pooling import LEVELS, Average
from hornbeam.runtime.team import Team
from hornbeam.validation.intervals import Pending, Unseen
from hornbeam.validation.stacking import keeping_copies_together, places_to_calibrate

MAX_BUCKETS = 256
ROWS_PER_LEVEL = 50
_MAX_DRAWS_PER_ROW = 100


@dataclass(kw_only=True, repr=False, eq=False)
class _Forest(GrownToLimits):
    n_estimators: int | str = field(default="auto", kw_only=False)
    max_features: float | str | None = "third"
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: bool | str = "auto"
    verbose: bool | int = False

    _draws_thresholds: ClassVar[bool] = False
    _shares_trees = True
    _records = ("feature_importances_", "_oob_score", "_summary", "_loss_curve")

    def _settings(self, problem: Problem, given: dict[str, Any], seed: int) -> ForestSettings:
        n_rows, wants_score = problem.ranks.n_rows, given["oob_score"]
        if not self.bootstrap and (self.max_samples is not None or wants_score is True):
            name = "max_samples" if self.max_samples is not None else "oob_score=True"
            raise InputError(f"{name} needs bootstrap=True.")
        n_draws = max(1, count_of(given["max_samples"] or n_rows, n_rows))
        if n_draws > _MAX_DRAWS_PER_ROW * n_rows + 10**6:
            raise InputError(f"max_samples is {n_draws:,}, and there are only {n_rows:,} rows.")
        tree = tree_settings(given, problem)
        n_trees = None if is_auto(given["n_estimators"]) else given["n_estimators"]
        return ForestSettings(
            replace(
                tree,
                # Even with every feature, a random order keeps ties from making the trees alike.
                features_per_node=tree.features_per_node or len(problem.ranks.features),
                max_buckets=MAX_BUCKETS,
                rows_per_level=ROWS_PER_LEVEL,
                is_random=self._draws_thresholds,
            ),
            n_trees,
            n_draws if self.bootstrap else 0,
            bool(wants_score) or n_trees is None,
            seed,
            bool(self.verbose),
        )

    def _learn(self, problem: Problem, given: dict[str, Any], seed: int, team: Team) -> Model:
        settings, examples = self._settings(problem, given, seed), problem.examples
        model = self._reap(LocalBagger(problem, settings, team))
        if not model.intervals:
            return model
        splitter = keeping_copies_together(problem.splitter, examples.table, examples.targets)
        if splitter is problem.splitter:
            return model
        # A row that is out of bag has a copy that is in, so its error says nothing of new rows.
        bagger = LocalBagger(replace(problem, splitter=splitter), settings, team)
        bagger.pilot()
        return replace(model, intervals=_intervals(bagger))

    def _reap(self, bagger: Bagger) -> Model:
        problem, harvest, judge = bagger.problem, bagger.run(), bagger.judge
        member = Average(
            problem.schema,
            problem.feature_map,
            np.zeros(problem.n_classes or 1),
            harvest.grove.trees(),
            harvest.draws.rows,
            judge.quantile_shifts() if judge else np.zeros(len(LEVELS)),
        )
        self.feature_importances_: Floats = problem.by_column(harvest.shares)
        self._keep_verdicts(problem, judge, bagger.judges_out_of_bag)
        if problem.n_classes:
            return self._model_of(problem, member, Link.SHARES)
        intervals = _intervals(bagger) if self.bootstrap else None
        return replace(self._model_of(problem, member, Link.IDENTITY), intervals=intervals)

    def _keep_verdicts(self, problem: Problem, judge: Judge | None, is_out_of_bag: bool) -> None:
        self._summary = judge.ledger.summary() if judge else np.zeros(0)
        self._loss_curve = np.array(judge.ledger.losses if judge else [], np.float64)
        self._oob_score, self._oob_predictions = np.zeros(0), None
        if judge and is_out_of_bag:
            examples, predicted = problem.examples, judge.ledger.predictions()
            self._oob_score = np.array([_score(examples.targets, predicted)])
            self._oob_predictions = examples.by_given_row(predicted)

    def _out_of_bag(self, name: str) -> Any:
        self._fitted()
        value = getattr(self, name, None)
        if value is None or not len(value):
            raise AttributeError(
                "Out-of-bag results need a fit with bootstrap=True, and without oob_score=False, "
                "groups or time. A model file keeps the score, but not the rows' predictions."
            )
        return value

    @property
    def oob_score_(self) -> float:
        """R² or accuracy, with each training row predicted by the trees that did not draw it."""
        return float(self._out_of_bag("_oob_score")[0])

    @property
    def n_estimators_(self) -> int:
        """The number of trees in the model."""
        return self._fitted().members[0].trees.n_trees

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The number of each row's leaf, with a column for each tree."""
        return self._leaves(X)

    def diagnostics(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Diagnostics:
        """How the trees vary and agree: out of bag, or on new rows if they are given."""
        n_trees = self.n_estimators_
        if X is None and y is None:
            summary, curve = self._summary, self._loss_curve
        else:
            ledger = self._judge_on(X, y, sample_weight)
            summary, curve = ledger.summary(), np.array(ledger.losses)
        if not len(summary):
            raise InputError(
                "diagnostics needs rows that two trees did not learn from. Pass new rows as X "
                "and y, or fit more trees, without oob_score=False."
            )
        return Diagnostics.from_summary(summary, curve, n_trees)

    def _judge_on(self, X: Any, y: Any, sample_weight: Any) -> Ledger:
        model = self._fitted()
        member, classes = model.members[0], model.classes
        kind: Any = {"is_classifier": classes is not None, "known_classes": classes}
        examples = read_examples(X, y, sample_weight, None, **kind)
        matrix = member.feature_map.apply(model.encode(examples.table))
        n_classes = 0 if classes is None else len(classes)
        ledger = Ledger(examples.targets, examples.weights_or_ones(), n_classes)
        rows, none_in_bag = np.arange(matrix.n_rows, dtype=np.int32), np.zeros(matrix.n_rows)
        for index in range(member.trees.n_trees):
            scores = member.start(matrix.n_rows, None)
            member.predictor_of(member.trees.part(index, index + 1)).add_to(scores, matrix)
            ledger.record(scores, 0, rows, none_in_bag)
        return ledger


def _intervals(bagger: Bagger) -> Pending | None:
    problem, judge = bagger.problem, bagger.judge
    if not judge:
        return None
    examples, predicted = problem.examples, judge.ledger.predictions()
    judged = np.flatnonzero(~np.isnan(predicted))
    if not len(judged):
        return None
    rows = judged[places_to_calibrate(judged, examples.table, examples.targets)]
    known = examples.targets, examples.weights, problem.splitter.groups
    unseen = Unseen(problem.matrix, predicted, *known).take(rows)
    return Pending(problem.schema, lambda: unseen)


def _score(targets: Floats, predicted: Floats) -> float:
    is_judged = ~np.isnan(predicted.reshape(len(targets), -1)[:, 0])
    targets, predicted = targets[is_judged], predicted[is_judged]
    if not len(targets):
        return np.nan
    if predicted.ndim == 2:
        return float(np.mean(predicted.argmax(axis=1) == targets))
    error, variance = np.mean((predicted - targets) ** 2), targets.var()
    return float(1 - error / variance if variance else error == 0)


@dataclass(kw_only=True, repr=False, eq=False)
class _ForestRegressor(Regressor, _Forest):
    @property
    def oob_prediction_(self) -> Floats:
        """NaN for a row of weight 0, or one that every tree drew."""
        return self._out_of_bag("_oob_predictions")

    def predict_quantiles(self, X: Any, quantiles: Any) -> Floats:
        """A column for each of `quantiles`, which lie from 0 to 1. They never cross."""
        model, levels = self._fitted(), np.atleast_1d(quantiles)
        is_numbers = levels.ndim == 1 and levels.dtype.kind in "iuf"
        if not (is_numbers and ((levels >= 0) & (levels <= 1)).all()):
            raise InputError(f"quantiles must be numbers from 0 to 1; got {quantiles!r}.")
        member: Any = model.members[0]
        return member.quantiles(model.encode(X), levels.astype(np.float64), self.n_jobs)


@dataclass(kw_only=True, repr=False, eq=False)
class _ForestClassifier(TreeClassifier, _Forest):
    criterion: str = "gini"
    class_weight: dict[Any, float] | str | None = None
    max_features: float | str | None = "sqrt"

    @property
    def oob_decision_function_(self) -> Floats:
        """Each training row's probabilities; NaN for one of weight 0, or that every tree drew."""
        return self._out_of_bag("_oob_predictions")


@dataclass(kw_only=True, repr=False, eq=False)
class RandomForestRegressor(_ForestRegressor):
    """The mean of many deep trees, each on its own draw of the rows and columns.

    Parameters not listed here are those of `DecisionTreeRegressor`.

    Parameters
    ----------
    n_estimators : "auto" or int
        "auto" adds trees, from 50 to 500, until more could remove under 1% of the out-of-bag loss.
    max_features : "third", "sqrt", "log2", int, float or None
        The columns drawn for each node. "third" is at least 2, and 1.0 is plain bagging.
    bootstrap : bool
        Whether each tree draws its rows with replacement, or takes them all.
    max_samples : int or float, optional
        How many rows each tree draws, or what share; by default as many as there are.
    oob_score : "auto" or bool
        False saves a little time, but leaves no out-of-bag results or calibrated quantiles.
    verbose : bool
        Whether to show a progress bar.

    Attributes
    ----------
    n_estimators_ : int
    feature_importances_ : array of shape (n_columns,)
    oob_score_ : float
    oob_prediction_ : array of shape (n_rows,)

    Examples
    --------
    >>> X = np.arange(200).reshape(-1, 1)
    >>> forest = RandomForestRegressor().fit(X, X[:, 0] // 100)
    >>> forest.predict([[20], [180]]), forest.oob_score_ > 0.95
    (array([0., 1.]), True)
    """


@dataclass(kw_only=True, repr=False, eq=False)
class RandomForestClassifier(_ForestClassifier):
    """The mean of many deep trees' class shares.

    The parameters and attributes are those of `RandomForestRegressor` and
    `DecisionTreeClassifier`, with `oob_decision_function_` for the out-of-bag probabilities.
    """


@dataclass(kw_only=True, repr=False, eq=False)
class ExtraTreesRegressor(_ForestRegressor):
    """A forest whose trees see every row, and try one random threshold for each drawn column.

    The parameters are those of `RandomForestRegressor`. Without a bootstrap no row is out of bag,
    so 20 pilot trees, grown without a fifth of the rows, choose the number of trees, calibrate the
    quantiles and give the diagnostics.
    """

    bootstrap: bool = False

    _draws_thresholds = True


@dataclass(kw_only=True, repr=False, eq=False)
class ExtraTreesClassifier(_ForestClassifier):
    """As `ExtraTreesRegressor`, with the parameters of `RandomForestClassifier`."""

    bootstrap: bool = False

    _draws_thresholds = True
