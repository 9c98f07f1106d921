"""Probing a model: which columns it reads, and what it predicts once one is changed."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.errors import InputError
from hornbeam.model.member import Member
from hornbeam.model.model import Model, Scores
from hornbeam.tree.format import LEAF


def refuse_several_targets(model: Model[Any]) -> None:
    if model.classes is None and model.n_outputs > 1:
        raise InputError(
            f"This {model.estimator} predicts {model.n_outputs} targets. Fit one for each to "
            "explain it this way, or use shap_values."
        )


def used_columns(model: Model[Any]) -> NDArray[np.intp]:
    """The columns that can change a score. Trees often split on few of a wide table's."""
    n_columns = len(model.schema.fields)
    is_used = np.zeros(n_columns, np.bool_)
    for member in model.members:
        if not isinstance(member, Member):
            return np.arange(n_columns)
        n_inner = n_columns + member.feature_map.n_derived
        n_splits = np.bincount(member.trees.nodes["column"] - LEAF, minlength=n_inner + 1)[1:]
        is_used |= member.feature_map.share_out(n_splits.astype(np.float64)) > 0
    return np.flatnonzero(is_used)


def with_column(matrix: Matrix, column: int, values: NDArray[np.floating]) -> Matrix:
    return replace(matrix, loose=matrix.loose | {column: values})


def predictions(model: Model[Any], scores: Scores) -> Scores:
    """A value in the target's units for each row, or a probability for each row and class."""
    return model.prediction(scores) if model.classes is None else model.probabilities(scores)
