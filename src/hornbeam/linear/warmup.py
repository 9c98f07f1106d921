"""Compiling this family's kernels ahead of time."""

import numpy as np
from scipy import sparse

from hornbeam.linear.estimators import LogisticRegression, Ridge


def warm_up() -> None:
    numbers, classes = np.sin(np.arange(900.0) ** 2).reshape(100, 9), np.arange(100) % 3
    for X in numbers, numbers.astype(np.float32):
        model = Ridge().fit(np.asfortranarray(X), classes)
        for rows in X, X[:1], np.asfortranarray(X):
            model.predict(rows)
    for table in numbers, sparse.csr_array(numbers):
        Ridge().fit(numbers, numbers).predict(table)
    Ridge().fit(np.random.default_rng(0).random((10_000, 400)), np.arange(10_000))  # in float32
    for l1_ratio in 0.0, 1.0:
        LogisticRegression(l1_ratio=l1_ratio, tol=1e-9).fit(numbers, classes).predict_proba(numbers)
