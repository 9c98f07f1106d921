"""The closed formulas behind trees, votes and ensembles."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, special


def _require(holds: Any, message: str) -> None:
    if not holds:
        raise ValueError(message)


def _cells(labels: Iterable[Any], what: str) -> list[Hashable]:
    """Plain Python values, with every NaN the same one."""
    _require(getattr(labels, "ndim", 1) == 1, f"{what} must have one dimension.")
    cells = labels.to_pylist() if hasattr(labels, "to_pylist") else list(labels)
    _require(cells, f"{what} is empty.")
    return [
        None if isinstance(each, float | np.floating) and each != each else each for each in cells
    ]


def _shares(labels: Iterable[Any]) -> NDArray[np.float64]:
    counts = np.array(list(Counter(_cells(labels, "labels")).values()))
    return counts / counts.sum()


def _check_count(count: int, name: str) -> None:
    _require(count >= 1 and count % 1 == 0, f"{name} must be a whole number from 1; got {count}.")


def _check_accuracy(p: float) -> None:
    _require(0 <= p <= 1, f"p is an accuracy, from 0 to 1; got {p}.")


def entropy(labels: Iterable[Any]) -> float:
    """−Σ p·log₂ p over the shares of the classes, in bits.

    >>> entropy(["a", "a", "b", "c"])
    1.5
    """
    shares = _shares(labels)
    return float(shares @ np.log2(1 / shares))


def gini(labels: Iterable[Any]) -> float:
    """1 − Σ p²: the chance that two rows, drawn with replacement, differ in class.

    >>> gini(["a", "a", "b", "c"])
    0.625
    """
    shares = _shares(labels)
    return float(1 - shares @ shares)


def mean_absolute_deviation(values: ArrayLike) -> float:
    """The mean distance from the median, which no other constant makes smaller.

    >>> mean_absolute_deviation([1, 2, 3, 10])
    2.5
    """
    numbers = np.asarray(values, np.float64)
    _require(numbers.size and np.isfinite(numbers).all(), "values must be finite, and not empty.")
    return float(np.abs(numbers - np.median(numbers)).mean())


def information_gain(labels: Iterable[Any], groups: Iterable[Any]) -> float:
    """The entropy of the labels, less their mean entropy within each row's group, in bits.

    >>> information_gain(["a", "a", "b", "c"], [True, True, False, False])
    1.0
    """
    cells, keys, by_group = _cells(labels, "labels"), _cells(groups, "groups"), defaultdict(list)
    _require(len(cells) == len(keys), f"There are {len(keys)} groups for {len(cells)} labels.")
    for cell, key in zip(cells, keys, strict=True):
        by_group[key].append(cell)
    left = sum(len(each) * entropy(each) for each in by_group.values()) / len(cells)
    return max(entropy(cells) - left, 0.0)


def majority_vote_bound(p: float, n_voters: int) -> float:
    """Hoeffding's bound, exp(−2B(p − ½)²), on the error of B independent voters of accuracy p.

    It promises nothing, and so is 1, unless p is above ½.

    >>> round(majority_vote_bound(0.6, 100), 3)
    0.135
    """
    _check_accuracy(p)
    _check_count(n_voters, "n_voters")
    return math.exp(-2 * n_voters * max(p - 0.5, 0) ** 2)


def majority_vote_error(p: float, n_voters: int) -> float:
    """The exact chance that at most half of the voters are right: a tie counts as wrong.

    >>> round(majority_vote_error(0.6, 100), 3)
    0.027
    """
    _check_accuracy(p)
    _check_count(n_voters, "n_voters")
    return float(special.betainc(n_voters - n_voters // 2, n_voters // 2 + 1, 1 - p))


def voters_needed(p: float, error: float) -> int:
    """The fewest voters for whom `majority_vote_bound` is at most `error`.

    >>> voters_needed(0.6, 1e-6)
    691
    """
    _require(0.5 < p <= 1, f"Voting helps only if p is above 0.5, and at most 1; got {p}.")
    _require(0 < error <= 1, f"error must be above 0, and at most 1; got {error}.")
    return max(math.ceil(-math.log(error) / (2 * (p - 0.5) ** 2) - 1e-9), 1)


def ensemble_variance(variance: float, correlation: float, n_members: int) -> float:
    """ρσ² + (1 − ρ)σ²/B: the variance of the mean of B members of variance σ² and correlation ρ.

    >>> ensemble_variance(4, 0.25, 6)
    1.5
    """
    _require(n_members >= 1, f"n_members must be at least 1; got {n_members}.")
    _require(variance >= 0, f"variance cannot be negative; got {variance}.")
    least = -1 / max(n_members - 1, 1)
    _require(
        least <= correlation <= 1, f"correlation must be from {least:g} to 1; got {correlation}."
    )
    return correlation * variance + (1 - correlation) * variance / n_members


def adaboost_rounds(n_samples: int, edge: float) -> int:
    """The first T above log(m)/(2γ²), by which AdaBoost makes no mistake on its m training rows.

    That holds for two classes, if every round's weighted error is at most ½ − γ, with γ the edge.

    >>> adaboost_rounds(1000, 0.1)
    346
    """
    _check_count(n_samples, "n_samples")
    _require(0 < edge <= 0.5, f"edge must be above 0, and at most 0.5; got {edge}.")
    return math.floor(math.log(n_samples) / (2 * edge**2)) + 1


def graph_laplacian(weights: Any) -> Any:
    """L = D − W, with the sums of W's rows on the diagonal of D. It is sparse if W is.

    >>> graph_laplacian([[0, 2], [2, 0]])
    array([[ 2., -2.],
           [-2.,  2.]])
    """
    is_sparse = sparse.issparse(weights)
    matrix = sparse.csr_array(weights, dtype=float) if is_sparse else np.asarray(weights, float)
    is_square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1]
    _require(is_square, f"weights must be a square matrix, but its shape is {matrix.shape}.")
    degrees = matrix.sum(axis=1)
    _require(np.isfinite(degrees).all(), "weights must be finite.")
    return (sparse.diags_array(degrees, format="csr") if is_sparse else np.diag(degrees)) - matrix
