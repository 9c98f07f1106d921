"""Compiling the mixture's kernels ahead of time."""

import numpy as np
import pyarrow as pa

from hornbeam.mixture.estimators import MixtureOfExpertsClassifier


def warm_up() -> None:
    """Each kernel has one signature, whatever the table, so one small frame reaches them all."""
    table = pa.table({"x": np.arange(200.0)})
    MixtureOfExpertsClassifier(max_iter=1).fit(table, np.arange(200) > 99).predict_proba(table)
