"""Generated tables of shapes that nothing was tuned to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

N_TEST_ROWS = 2000


@dataclass(frozen=True)
class Shape:
    n_rows: int
    n_columns: int = 20
    n_classes: int = 2  # 0 for a number
    container: str = "array"  # or pandas, polars, sparse
    gap_share: float = 0
    n_levels: int = 0  # of each of three columns of text
    text_length: int = 8


SHAPES = {
    "1k": Shape(1000),
    "1k_number": Shape(1000, n_classes=0),
    "1k_pandas": Shape(1000, container="pandas"),
    "1k_polars": Shape(1000, container="polars"),
    "1m": Shape(10**6),
    "1m_pandas": Shape(10**6, n_classes=0, container="pandas"),
    "1m_polars": Shape(10**6, container="polars"),
    "2000_columns": Shape(5000, 2000),
    "100_classes": Shape(10_000, n_classes=100),
    "half_missing": Shape(50_000, n_classes=0, gap_share=0.5),
    "long_strings": Shape(50_000, container="pandas", n_levels=20, text_length=300),
    "many_levels": Shape(50_000, n_classes=0, container="pandas", n_levels=10_000),
    "sparse": Shape(20_000, 5000, container="sparse"),
}


@dataclass(frozen=True)
class Case:
    shape: Shape
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray


def generate(shape: Shape) -> Case:
    rng, n_rows = np.random.default_rng(0), shape.n_rows + N_TEST_ROWS
    if shape.container == "sparse":
        X = sparse.random_array((n_rows, shape.n_columns), density=0.004, format="csr", rng=rng)
        signal = X @ rng.normal(size=shape.n_columns)
    else:  # columns that go together, as real ones do
        X = rng.normal(size=(n_rows, 5)) @ rng.normal(size=(5, shape.n_columns)) / 2
        X += 0.5 * rng.normal(size=X.shape)
        signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3:8].sum(axis=1)
        X[rng.random(X.shape) < shape.gap_share] = np.nan
    if shape.container in ("pandas", "polars"):
        X = pd.DataFrame(X).add_prefix("x")
    for number in range(3 if shape.n_levels else 0):
        codes = (shape.n_levels * rng.random(n_rows) ** 2).astype(int)
        names = np.array([f"{code:x>{shape.text_length}}" for code in range(shape.n_levels)], "O")
        X[f"text{number}"] = names[codes]
        signal += rng.normal(size=shape.n_levels)[codes]
    if shape.container == "polars":
        import polars as pl

        X = pl.from_pandas(X)
    y = signal + 0.5 * rng.normal(size=n_rows)
    if shape.n_classes:
        y = y.argsort().argsort() * shape.n_classes // n_rows
    train, test = slice(shape.n_rows), slice(shape.n_rows, None)
    return Case(shape, X[train], y[train], X[test], y[test])
