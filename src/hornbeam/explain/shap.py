"""Shapley values of any model: how far each of the user's columns moves a row's raw score."""

from typing import Any

import numpy as np

from hornbeam.data.matrix import Matrix
from hornbeam.errors import InputError
from hornbeam.explain.exact import tree_explainer
from hornbeam.explain.probing import used_columns
from hornbeam.explain.sampled import Walks
from hornbeam.losses.links import Link
from hornbeam.model.member import Member
from hornbeam.model.model import Model
from hornbeam.model.pooling import Median
from hornbeam.model.scorer import Floats, Scorer
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.memory import require_memory

_SPAN_CELLS = 2**20


def _adds_trees(member: Scorer) -> bool:
    return isinstance(member, Member) and not isinstance(member, Median)


def _walks(model: Model[Any], member: Scorer) -> Walks:
    if model.profile is None:
        raise InputError(
            f"This {model.estimator} has no profile of its training columns, which its "
            "explanations need. Fit it again."
        )
    return Walks(member, model.schema, model.profile, used_columns(model))


def _expected_scores(model: Model[Any], member: Any) -> Floats:
    if _adds_trees(member):
        return tree_explainer(member).expected_scores
    return (member if member.family == "linear" else _walks(model, member)).expected_scores


def expected_value(model: Model[Any]) -> Floats:
    """The raw scores, as (n_outputs,), from which every row's values start."""
    return np.mean([_expected_scores(model, member) for member in model.members], axis=0)


def _fill(
    out: Floats, model: Model[Any], matrix: Matrix, outputs: range, n_jobs: int | None
) -> None:
    for member in model.members:
        if _adds_trees(member):
            tree_explainer(member).add_to(out, matrix, outputs, n_jobs)
            continue
        walks = None if member.family == "linear" else _walks(model, member)
        most_rows = max(_SPAN_CELLS // (matrix.n_columns * model.n_outputs), 1)
        for start, stop in spans(matrix.n_rows, most_rows):
            part = matrix.take(np.arange(start, stop))
            values = walks.values(part.dense(), n_jobs) if walks else member.contributions(part)
            out[start:stop] += values[..., outputs.start : outputs.stop]
    out /= len(model.members)


def _zeros(matrix: Matrix, n_outputs: int) -> Floats:
    require_memory(8 * matrix.n_rows * matrix.n_columns * n_outputs, "These Shapley values")
    return np.zeros((matrix.n_rows, matrix.n_columns, n_outputs))


def shap_values(model: Model[Any], matrix: Matrix, n_jobs: int | None = None) -> Floats:
    """As (n_rows, n_columns, n_outputs). With `expected_value`, a row's add up to its scores."""
    out = _zeros(matrix, model.n_outputs)
    if model.link is Link.SHARES and model.n_outputs == 2:  # what one class gains, the other loses
        _fill(out[..., 1:], model, matrix, range(1, 2), n_jobs)
        np.negative(out[..., 1], out=out[..., 0])
    else:
        _fill(out, model, matrix, range(model.n_outputs), n_jobs)
    return out


def shap_values_of(
    output: int, model: Model[Any], matrix: Matrix, n_jobs: int | None = None
) -> Floats:
    """`shap_values(…)[..., output]`, without the work for the other outputs."""
    out = _zeros(matrix, 1)
    _fill(out, model, matrix, range(output, output + 1), n_jobs)
    return out[..., 0]
