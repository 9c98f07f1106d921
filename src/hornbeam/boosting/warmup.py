"""Compiling this family's kernels ahead of time."""

import numpy as np
from scipy import sparse

from hornbeam.boosting.estimators import GradientBoostingClassifier, GradientBoostingRegressor
from hornbeam.model.saving import model_from_parts, model_to_parts
from hornbeam.runtime.team import Team


def warm_up() -> None:
    numbers = np.arange(300.0).reshape(100, 3) % 7
    classes = np.arange(100) % 3
    for X in numbers, numbers.astype(np.float32), sparse.csr_array(np.tile(numbers > 5, 10)):
        for y in classes, classes > 0:
            model = GradientBoostingClassifier(n_estimators=2).fit(X, y)
            for rows in X, X[:1]:
                model.predict_proba(rows)
    for y in classes, classes > 0:  # the default model has kernels of its own
        GradientBoostingClassifier().fit(numbers, y).predict_proba(numbers)
    regressor = GradientBoostingRegressor(loss="huber", n_estimators=2, categorical_features=[0])
    regressor.fit(numbers, classes).predict(numbers + 1)
    regressor.shap_values(numbers[:2])
    model_from_parts(*model_to_parts(regressor.model_))
    with Team(2):  # its helpers wait in a kernel
        pass
