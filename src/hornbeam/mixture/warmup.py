"""Compiling the mixture's kernels ahead of time."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from hornbeam.mixture.estimators import MixtureOfExpertsClassifier


def warm_up() -> None:
    """Each kernel has one signature, so a small frame and a wide sparse matrix reach them all."""
    table, classes = pa.table({"x": np.arange(200.0)}), np.arange(200) > 99
    model = MixtureOfExpertsClassifier(max_iter=1)
    model.fit(table, classes).predict_proba(table)
    wide = sparse.eye_array(200, 300, format="csr")
    model.fit(wide, classes).shap_values(wide[:1])
