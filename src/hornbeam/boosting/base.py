"""What the boosting regressor and classifier share: their parameters, `fit` and its records."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from hornbeam.boosting.folds import AutomaticTraining
from hornbeam.boosting.plain import Fit
from hornbeam.boosting.settings import RULES, resolve
from hornbeam.boosting.training import Training
from hornbeam.data.schema import infer_schema
from hornbeam.data.targets import name_of
from hornbeam.errors import InputError
from hornbeam.estimator.examples import Examples, read_examples
from hornbeam.estimator.parameters import CALLABLE, as_python, check, one_of
from hornbeam.estimator.supervised import Estimator
from hornbeam.losses.choice import choose_loss
from hornbeam.losses.evaluation import Floats
from hornbeam.losses.links import Link
from hornbeam.model.model import Model
from hornbeam.runtime.memory import require_memory
from hornbeam.runtime.team import Team, count_threads
from hornbeam.tree.dataset import require_room_for_bins
from hornbeam.validation.held_out import HeldOut
from hornbeam.validation.intervals import Pending, Unseen, enough_rows
from hornbeam.validation.stacking import keeping_copies_together


@dataclass(kw_only=True, repr=False, eq=False)
class GradientBoosting(Estimator):
    loss: str | Callable[..., Any]
    n_estimators: int | str = "auto"
    learning_rate: float | str = "auto"
    max_leaf_nodes: int | str | None = "auto"
    max_depth: int | str | None = "auto"
    min_samples_leaf: float | str = "auto"
    l2_regularization: float | str = "auto"
    max_bins: int | str = "auto"
    subsample: float | str = "auto"
    max_features: float | str | None = "auto"
    monotonic_cst: Any = None
    categorical_features: Any = None
    early_stopping: bool | str = "auto"
    validation_fraction: float | str = "auto"
    n_iter_no_change: int | None = None
    warm_start: bool = False
    step: str = "newton"
    init: str = "mean"
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool | int = False

    _losses: ClassVar[tuple[str, ...]]
    _records = ("gains_", "train_score_", "validation_loss_")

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
        """Learn from a table.

        Parameters
        ----------
        X : NumPy array, SciPy sparse matrix, or pandas, polars or Arrow table
            Numbers, booleans, strings, categories, dates and missing values, as they are.
        y : array of shape (n_rows,)
            The target.
        sample_weight : array of shape (n_rows,), optional
            Only their ratios matter. A row of weight 0 is as if absent.
        groups : array of shape (n_rows,), optional
            Labels, such as customers. Every inner split keeps a group's rows together.
        time : array of shape (n_rows,), optional
            Numbers or dates. The latest rows are held out, and statistics see only earlier ones.
        offset : array of shape (n_rows,), or (n_rows, n_classes) past two classes, optional
            Added to each row's raw score. For the Poisson loss, the log of the exposure.
        X_val, y_val, sample_weight_val, offset_val : optional
            Rows to score after each round and to stop early by, in place of a share of `X`.
        """
        given = self._given(offset, X_val, y_val, offset_val)
        earlier = getattr(self, "model_", None) if self.warm_start else None
        read = partial(
            read_examples, is_classifier=is_classifier(self), class_weight=given.get("class_weight")
        )
        examples = read(X, y, sample_weight, offset, known_classes=earlier and earlier.classes)
        require_room_for_bins(examples.table)
        n_scores = examples.table.n_rows * examples.n_outputs
        require_memory(8 * n_scores, f"Scores for {examples.n_outputs:,} classes")
        parts, classes = [examples], examples.classes
        if X_val is not None:
            validation = X_val, y_val, sample_weight_val, offset_val
            parts.append(read(*validation, known_classes=classes, suffix="_val"))

        if earlier:
            schema = earlier.schema.with_new_levels(examples.table)
        else:
            schema = infer_schema(examples.table, self.categorical_features)
        n_rows, counts = examples.table.n_rows, examples.class_counts()
        settings = resolve(given, schema, n_rows, counts, has_validation=len(parts) > 1)
        targets = [each.targets for each in parts]
        link, objective = choose_loss(self.loss, given.get("quantile"), classes, targets)
        if earlier:
            _check_can_continue(earlier, link, settings.n_rounds)

        splitter = examples.splitter(groups, time, settings.seed)
        if settings.is_automatic and X_val is None:
            splitter = keeping_copies_together(splitter, examples.table, examples.targets)
        with Team(count_threads(self.n_jobs)) as team:
            job = schema, parts, objective, settings, splitter, team
            if settings.is_automatic and not earlier:
                fit = AutomaticTraining(*job).run()
            else:
                fit = Training(*job, earlier and earlier.members[0].with_schema(schema)).run()

        judged_groups = splitter.groups if X_val is None else None
        self._keep(fit, link, name_of(y), parts[-1], bool(earlier), judged_groups)
        return self

    def _given(self, offset: Any, X_val: Any, y_val: Any, offset_val: Any) -> dict[str, Any]:
        """The parameters, once they and these arguments of `fit` are checked."""
        self.check_params()
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val go together: pass both or neither.")
        if X_val is not None and (offset is None) != (offset_val is None):
            raise InputError("With X_val, offset and offset_val go together: pass both or neither.")
        return {name: as_python(value) for name, value in self.get_params().items()}

    def _keep(
        self,
        fit: Fit,
        link: Link,
        target: str | None,
        judged: Examples,
        continues: bool = False,
        groups: NDArray[np.intp] | None = None,
    ) -> None:
        """`judged` are the examples among which the fit's held-out rows are numbered."""
        self._held_out = fit.held_out and fit.held_out.among(judged.kept_flags())
        self.gains_: Floats = fit.gains + (self.gains_ if continues else 0)
        self.train_score_: Floats = np.append(
            self.train_score_ if continues else [], fit.training_losses
        )
        self.validation_loss_: Floats = np.append(
            self.validation_loss_ if continues else [], fit.held_out_losses
        )
        name, schema, classes = type(self).__name__, fit.member.schema, judged.classes
        self.model_ = Model(name, schema, (fit.member,), link, classes, target, choices=fit.choices)
        if fit.held_out and classes is None:
            self.model_ = _with_intervals(self.model_, fit.held_out, judged, groups)

    def check_params(self) -> None:
        """Raise an error that names the first parameter with a value that it cannot have."""
        check(self.get_params(), RULES | {"loss": one_of(*self._losses) | CALLABLE})

    @property
    def n_estimators_(self) -> int:
        """The number of rounds in the model."""
        return self._fitted().members[0].n_rounds

    @property
    def choices_(self) -> dict[str, Any]:
        """What an automatic fit tried and chose. Empty for any other."""
        return self._fitted().choices

    @property
    def held_out_(self) -> HeldOut | None:
        """An automatic fit's predictions for rows that it held out. A file does not keep them."""
        self._fitted()
        return getattr(self, "_held_out", None)

    @property
    def n_iter_(self) -> int:
        """scikit-learn's name for `n_estimators_`."""
        return self.n_estimators_

    @property
    def n_trees_per_iteration_(self) -> int:
        """The number of trees in each round."""
        return self._fitted().members[0].trees_per_round

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the gain of all splits, measured on the training rows."""
        self._fitted()
        return self.gains_ / (self.gains_.sum() or 1)

    def predict(self, X: Any, offset: Any = None) -> NDArray[Any]:
        """The value or class of each row. A frame's columns are matched by name."""
        model = self._fitted()
        return model.prediction(model.scores(X, offset, self.n_jobs))

    def staged_predict(self, X: Any, offset: Any = None) -> Iterator[NDArray[Any]]:
        """What `predict` would give after each round."""
        model = self._fitted()
        return map(model.prediction, model.staged_scores(X, offset, self.n_jobs))


def _with_intervals(
    model: Model, held_out: HeldOut, examples: Examples, groups: NDArray[np.intp] | None
) -> Model:
    chosen = enough_rows(len(held_out.rows))
    unseen = Unseen(
        model.encode(examples.table.take(held_out.rows[chosen])),
        model.prediction(held_out.scores[chosen]),
        held_out.targets[chosen],
        held_out.weights[chosen],
        None if groups is None else groups[held_out.rows[chosen]],
    )
    return replace(model, intervals=Pending(model.schema, lambda: unseen))


def _check_can_continue(earlier: Model, link: Link, n_rounds: int | None) -> None:
    if link is not earlier.link:
        raise InputError("warm_start cannot continue with a loss on another scale.")
    if n_rounds is not None and n_rounds < earlier.members[0].n_rounds:
        raise InputError(
            f"With warm_start, n_estimators must be at least the {earlier.members[0].n_rounds} "
            f"rounds already fitted; got {n_rounds}."
        )
