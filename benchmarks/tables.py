"""The tables to time on, each split once into training and test rows."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

GENERATED = {
    "generated_10k": 10**4,
    "generated_100k": 10**5,
    "generated_1m": 10**6,
    "generated_10m": 10**7,
}


@dataclass(frozen=True)
class Split:
    is_regression: bool
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray

    def row_losses(self, predicted: Any, uses_brier: bool = False) -> np.ndarray:
        """Of each test row: the squared error, or else the log loss or Brier score."""
        predicted = np.asarray(predicted, np.float64)
        if self.is_regression:
            return (predicted - self.y_test) ** 2
        if uses_brier:
            return ((predicted - np.eye(predicted.shape[1])[self.y_test]) ** 2).sum(axis=1)
        return -np.log(np.maximum(predicted[np.arange(len(predicted)), self.y_test], 1e-6))

    def loss_of(self, model: Any) -> float:
        """RMSE or log loss, on the test rows."""
        predict = model.predict if self.is_regression else model.predict_proba
        mean = self.row_losses(predict(self.X_test)).mean()
        return np.sqrt(mean) if self.is_regression else mean


def real_tables(folder: Path | None) -> dict[str, dict[str, Any]]:
    """The entries of `index.json`: name, file (Parquet), task, target and categorical."""
    entries = json.loads((folder / "index.json").read_text()) if folder else []
    return {entry["name"]: entry for entry in entries}


def _generate(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """28 normal columns, of which 12 decide a noisy class."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 28), dtype=np.float32)
    signal = X[:, 0] * X[:, 1] + rng.standard_normal(n_rows, dtype=np.float32)
    for column in range(2, 12):
        signal += np.sin(X[:, column])
    return X, (signal > 0).astype(np.int64)


def with_codes(frame: pd.DataFrame) -> pd.DataFrame:
    """Categories as their numbers, for libraries that take only numbers."""
    levels = frame.select_dtypes("category")
    return frame.assign(
        **{name: each.cat.codes.where(each.notna()) for name, each in levels.items()}
    )


def load(name: str, folder: Path | None, as_frame: bool, seed: int = 0) -> Split:
    """As a frame, text is a pandas category. As an array, all is float32 and text is its code."""
    if name in GENERATED:
        (X, y), (X_test, y_test) = _generate(GENERATED[name], seed), _generate(200_000, seed + 1)
        if as_frame:
            X, X_test = (pd.DataFrame(each).add_prefix("x") for each in (X, X_test))
        return Split(False, X, y, X_test, y_test)

    entry = real_tables(folder)[name]
    frame = pd.read_parquet(folder / entry["file"])
    frame = frame.astype(dict.fromkeys(entry["categorical"], "category"))
    is_regression, target = entry["task"] == "regression", frame.pop(entry["target"])
    y = target.to_numpy(float) if is_regression else pd.factorize(target, sort=True)[0]
    test, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 4])
    rows = frame.iloc if as_frame else np.ascontiguousarray(with_codes(frame), np.float32)
    return Split(is_regression, rows[train], y[train], rows[test], y[test])
