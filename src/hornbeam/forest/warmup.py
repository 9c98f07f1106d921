"""Compiling this family's kernels ahead of time."""

import numpy as np

from hornbeam.forest.adaboost import AdaBoostRegressor
from hornbeam.forest.decision_tree import DecisionTreeRegressor
from hornbeam.forest.random_forest import RandomForestRegressor


def warm_up() -> None:
    rows = np.random.default_rng(0).random((1000, 2))
    forest = RandomForestRegressor(n_estimators=3, n_jobs=1).fit(rows, rows[:, 0])
    forest.predict_quantiles(rows, [0.5])
    AdaBoostRegressor(n_estimators=1).fit(rows, rows[:, 0]).shap_values(rows[:2])
    DecisionTreeRegressor(ccp_alpha=1e-9).fit(rows, rows[:, 0]).predict(rows)
    long = np.tile(rows, (100, 3))  # enough to be kept by row too
    forest.set_params(max_depth=1, n_estimators=1).fit(long, long[:, 0])
