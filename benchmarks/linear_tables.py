"""The tables on which linear models are timed: raw, and standardised for the peers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks import tables

# Rows, columns and classes.
GENERATED = {
    "normal_1000x10": (1000, 10, 2),
    "normal_1000000x28": (10**6, 28, 2),
    "float32_1000000x28": (10**6, 28, 2),
    "correlated_100000x200": (10**5, 200, 2),
    "float32_100000x200": (10**5, 200, 2),
    "correlated_10000x2000": (10**4, 2000, 2),
    "correlated_300x5000": (300, 5000, 2),
    "classes100_20000x50": (20_000, 50, 100),
    "words_100000x100000": (10**5, 10**5, 2),
    "words_20000x1000000": (20_000, 10**6, 2),
    "words10_20000x30000": (20_000, 30_000, 10),
}
_MOST_DENSE_COLUMNS = 400
_WORDS_PER_ROW = 60


@dataclass(frozen=True)
class Table:
    is_regression: bool
    X: Any  # an array, with categories one-hot and means in the gaps; or a sparse matrix
    standardised: Any  # a sparse matrix's columns already share a scale, and are left alone
    y: np.ndarray
    frame: Any = None  # a real table, as it is


def _words(rng, n_rows, n_columns):
    """Rows of length 1, from words whose frequencies follow Zipf's law, weighted by rarity."""
    ranks = (n_columns ** rng.random(n_rows * _WORDS_PER_ROW)).astype(np.int32)
    rows = np.arange(len(ranks), dtype=np.int32) // _WORDS_PER_ROW
    columns = rng.permutation(n_columns).astype(np.int32)[ranks]
    X = sparse.csr_matrix((np.log(1.0 + ranks), (rows, columns)), (n_rows, n_columns))
    X.data /= np.repeat(sparse.linalg.norm(X, axis=1), np.diff(X.indptr))
    return X


def _generate(name, is_regression):
    (n_rows, n_columns, n_classes), rng = GENERATED[name], np.random.default_rng(0)
    if name.startswith("words"):
        X = _words(rng, n_rows, n_columns)
    else:
        X = rng.standard_normal((n_rows, n_columns))
    if name.startswith(("correlated", "classes")):
        X += rng.standard_normal((n_rows, 10)) @ rng.standard_normal((10, n_columns)) / 3
    scores = X @ rng.standard_normal((n_columns, n_classes))
    scores = 2 * (scores - scores.mean(axis=0)) / scores.std() + rng.gumbel(size=scores.shape)
    if not sparse.issparse(X):
        X = X * np.exp(rng.normal(0, 1, n_columns)) + rng.normal(0, 10, n_columns)
    X = X.astype(np.float32) if name.startswith("float32") else X
    return X, scores[:, 0].copy() if is_regression else scores.argmax(axis=1)


def _standardised(X):
    deviations = X.std(axis=0, dtype=np.float64)
    return ((X - X.mean(axis=0, dtype=np.float64)) / (deviations + (deviations == 0))).astype(
        X.dtype
    )


def names(folder, suite):
    """Least squares fits a table that is no longer than it is wide exactly, so skips those."""
    is_regression, real = suite != "logistic", tables.real_tables(folder).items()
    return [name for name, entry in real if (entry["task"] == "regression") == is_regression] + [
        name
        for name, (n_rows, n_columns, n_classes) in GENERATED.items()
        if not (is_regression and n_classes > 2) and not (suite == "ols" and n_rows <= n_columns)
    ]


def load(name, folder, is_regression):
    if name in GENERATED:
        X, y = _generate(name, is_regression)
        return Table(is_regression, X, X if sparse.issparse(X) else _standardised(X), y)
    split = tables.load(name, folder, as_frame=True)
    numbers = split.X.select_dtypes(exclude="category").astype(float)
    numbers, levels = numbers.fillna(numbers.mean()).to_numpy(), np.empty((len(split.y), 0))
    if numbers.shape[1] < split.X.shape[1]:
        levels = pd.get_dummies(split.X.select_dtypes("category"), dummy_na=True).to_numpy()
        levels = levels[:, levels.any(axis=0)]
    X = np.ascontiguousarray(np.hstack([numbers, levels]))
    if X.shape[1] <= _MOST_DENSE_COLUMNS:
        return Table(is_regression, X, _standardised(X), split.y, split.X)
    scaled = sparse.csr_matrix(np.hstack([_standardised(numbers), levels]))
    return Table(is_regression, sparse.csr_matrix(X), scaled, split.y, split.X)
