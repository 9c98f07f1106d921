"""What random forests and extra trees have in common as estimators."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hornbeam.errors import InputError
from hornbeam.estimator.examples import read_examples
from hornbeam.forest.bagging import Bagger, ForestSettings
from hornbeam.forest.base import GrownToLimits
from hornbeam.forest.diagnostics import Diagnostics, Ledger
from hornbeam.forest.judging import Judge, score_of
from hornbeam.forest.local import LocalBagger
from hornbeam.forest.problem import Floats, Problem
from hornbeam.forest.resuming import ResumingBagger, bags_stamp
from hornbeam.forest.settings import forest_settings
from hornbeam.losses.links import Link
from hornbeam.model.model import Model
from hornbeam.model.pooling import LEVELS, Average
from hornbeam.runtime.team import Team
from hornbeam.tree.ranked.finishing import as_shares
from hornbeam.validation.stacking import keeping_copies_together


@dataclass(kw_only=True, repr=False, eq=False)
class Forest(GrownToLimits):
    n_estimators: int | str = field(default="auto", kw_only=False)
    max_features: float | str | None = "third"
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: bool | str = "auto"
    warm_start: bool = False
    verbose: bool | int = False

    _draws_thresholds: ClassVar[bool] = False
    _shares_trees = True
    _records = ("feature_importances_", "_oob_score", "_summary", "_loss_curve")
    _bags = None  # the `bags_stamp` of all the trees, if they have one; a file does not keep it

    def _earlier(self) -> Model | None:
        return getattr(self, "model_", None) if self.warm_start else None

    def _settings(self, problem: Problem, given: dict[str, Any], seed: int) -> ForestSettings:
        return forest_settings(given, problem, seed, self._draws_thresholds)

    def _learn(self, problem: Problem, given: dict[str, Any], seed: int, team: Team) -> Model:
        settings, examples = self._settings(problem, given, seed), problem.examples
        bags = bags_stamp(problem, settings)
        if earlier := self._earlier():
            if bags != self._bags and settings.n_trees == self.n_estimators_:
                return earlier  # no tree could be judged, so its calibration would only be lost
            model = self._resume(earlier, problem, settings, team, bags)
        else:
            model, self._bags = self._reap(LocalBagger(problem, settings, team)), bags
        if not model.intervals:
            return model
        splitter = keeping_copies_together(problem.splitter, examples.table, examples.targets)
        if splitter is problem.splitter:
            return model
        # A row that is out of bag has a copy that is in, so its error says nothing of new rows.
        bagger = LocalBagger(replace(problem, splitter=splitter), settings, team)
        bagger.pilot()
        return replace(model, intervals=bagger.judge.intervals() if bagger.judge else None)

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
        intervals = judge.intervals() if judge and self.bootstrap else None
        return replace(self._model_of(problem, member, Link.IDENTITY), intervals=intervals)

    def _keep_verdicts(self, problem: Problem, judge: Judge | None, is_out_of_bag: bool) -> None:
        self._summary = judge.ledger.summary() if judge else np.zeros(0)
        self._loss_curve = np.array(judge.ledger.losses if judge else [], np.float64)
        self._oob_score, self._oob_predictions = np.zeros(0), None
        if judge and is_out_of_bag:
            examples, predicted = problem.examples, judge.ledger.predictions()
            self._oob_score = np.array([score_of(examples.targets, predicted)])
            self._oob_predictions = examples.by_given_row(predicted)

    def _resume(
        self, earlier: Model, problem: Problem, settings: ForestSettings, team: Team, bags: Any
    ) -> Model:
        importances, knows_bags = self.feature_importances_, bags == self._bags
        model = self._reap(ResumingBagger(problem, settings, team, earlier.members[0], knows_bags))
        share = earlier.members[0].trees.n_trees / model.members[0].trees.n_trees
        mixed = share * importances + (1 - share) * self.feature_importances_
        self.feature_importances_ = as_shares(mixed)
        if not knows_bags:
            self._bags, self._oob_score, self._oob_predictions = None, np.zeros(0), None
        return model

    def _out_of_bag(self, name: str) -> Any:
        self._fitted()
        value = getattr(self, name, None)
        if value is None or not len(value):
            raise AttributeError(
                "Out-of-bag results need a fit with bootstrap=True, and without oob_score=False, "
                "groups or time. A warm start needs the same rows and random_state, in the same "
                "process. A model file keeps the score, but not the rows' predictions."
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
