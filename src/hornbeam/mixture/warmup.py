"""Compiling the mixture's kernels ahead of time."""

import numpy as np

from hornbeam.mixture.estimators import MixtureOfExpertsClassifier


def warm_up() -> None:
    """Each kernel has one signature, whatever the table, so one small fit reaches them all."""
    rows = np.arange(200.0)[:, None]
    MixtureOfExpertsClassifier(max_iter=1).fit(rows, rows[:, 0] > 99).predict_proba(rows)
