"""Asking a fitted estimator which columns matter, and how."""

from typing import Any

from hornbeam.data.schema import find_columns
from hornbeam.data.targets import read_weights
from hornbeam.errors import InputError
from hornbeam.estimator.examples import read_examples
from hornbeam.estimator.parameters import SEED, check, one_of, seed_from, whole
from hornbeam.estimator.supervised import Estimator
from hornbeam.explain import dependence
from hornbeam.explain.importance import Importance, Shuffling
from hornbeam.explain.probing import refuse_several_targets
from hornbeam.model.model import Model, squeezed

_COUNT = one_of(None) | whole(1)
_RULES = {
    "n_repeats": _COUNT,
    "max_rows": _COUNT,
    "grid_resolution": whole(2),
    "random_state": SEED,
}


def _model_of(estimator: Any) -> Model[Any]:
    if not isinstance(estimator, Estimator):
        raise InputError(
            f"estimator must be a hornbeam classifier or regressor, not {type(estimator).__name__}."
        )
    refuse_several_targets(estimator._fitted())
    return estimator._fitted()


def permutation_importance(
    estimator: Estimator,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    offset: Any = None,
    n_repeats: int | None = None,
    max_rows: int | None = None,
    random_state: Any = 0,
) -> Importance:
    """How much the loss rises when each column is shuffled: RMSE, or log loss for classes.

    Parameters
    ----------
    X, y : rows that `fit` did not see
        On the training rows, noise that the model memorised would seem to matter.
    offset : array or None
        As at `fit`, for a booster that had one.
    n_repeats : int or None
        Shuffles of each column. None is ten for up to 500 rows, down to one for thousands.
    max_rows : int or None
        Use a sample of at most so many rows.

    Returns
    -------
    Importance
        With `names`, `mean` and `standard_error` in the order of the columns, and `ranked()`.
    """
    model = _model_of(estimator)
    check({"n_repeats": n_repeats, "max_rows": max_rows, "random_state": random_state}, _RULES)
    has_classes = model.classes is not None
    rows = read_examples(
        X, y, sample_weight, offset, is_classifier=has_classes, known_classes=model.classes
    )
    return Shuffling(
        model,
        model.encode(rows.table),
        rows.targets,
        rows.weights,
        offset=None if rows.offsets is None else squeezed(rows.offsets.T),
        n_repeats=n_repeats,
        max_rows=max_rows,
        seed=seed_from(random_state),
        n_jobs=estimator.n_jobs,
    ).importance()


def partial_dependence(
    estimator: Estimator,
    X: Any,
    column: str | int,
    *,
    sample_weight: Any = None,
    grid_resolution: int = 25,
    max_rows: int | None = 1_000,
    random_state: Any = 0,
) -> dependence.Dependence:
    """The mean prediction for the rows of `X`, with one column set to each of some values.

    Parameters
    ----------
    column : str or int
        A name or a position among the columns of `fit`.
    grid_resolution : int
        The most values to try: numbers and dates at even steps of rank, or the commonest levels.
    max_rows : int or None
        Average over a sample of at most so many rows.

    Returns
    -------
    Dependence
        With `values` as the table has them, and the `average` prediction at each: in the target's
        units, or a probability for each class.
    """
    model = _model_of(estimator)
    given = {"grid_resolution": grid_resolution, "max_rows": max_rows, "random_state": random_state}
    check(given, _RULES)
    (place,), matrix = find_columns([column], model.schema.names, "column"), model.encode(X)
    return dependence.partial_dependence(
        model,
        matrix,
        place,
        read_weights(sample_weight, matrix.n_rows, "sample_weight"),
        n_values=grid_resolution,
        max_rows=max_rows,
        seed=seed_from(random_state),
        n_jobs=estimator.n_jobs,
    )
