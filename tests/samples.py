"""Small generated tables, and short cuts that many tests use."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd

from hornbeam import GradientBoostingClassifier, GradientBoostingRegressor


def regressor(**parameters):
    return GradientBoostingRegressor(**{"n_estimators": 30} | parameters)


def classifier(**parameters):
    return GradientBoostingClassifier(**{"n_estimators": 30} | parameters)


def numbers(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    return X, 2 * X[:, 0] + np.sin(3 * X[:, 1]) + X[:, 2] * X[:, 0] + rng.normal(0, 0.2, n_rows)


def mixed(n_rows=800, seed=0, n_shops=400):
    """A frame with every kind of column, each of which matters."""
    rng = np.random.default_rng(seed)
    colour, shop = rng.integers(0, 12, n_rows), rng.integers(0, n_shops, n_rows)
    days, size = rng.integers(0, 400, n_rows), rng.normal(size=n_rows)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, size),
            "count": rng.integers(0, 9, n_rows),
            "flag": rng.random(n_rows) < 0.4,
            "colour": [None if each == 0 else f"c{each}" for each in colour],
            "shop": [f"s{each}" for each in shop],
            "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    signal = size + X["count"] / 4 + X["flag"] + colour * 7 % 5 + shop % 2 + days / 200
    return X, (signal + rng.normal(0, 0.2, n_rows)).to_numpy()


def classes_of(y, n_classes):
    return np.searchsorted(np.quantile(y, np.arange(1, n_classes) / n_classes), y)


def rmse(a, b):
    return np.sqrt(np.mean((np.asarray(a) - b) ** 2))


def same_trees(first, second):
    pairs = zip(first.model_.members[0].trees, second.model_.members[0].trees, strict=True)
    return all(np.array_equal(a, b) for a, b in pairs)


def start_python(code, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", code],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, timeout=300):
    try:
        output, errors = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return output.strip(), errors
