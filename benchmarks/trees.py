"""Trees, forests and AdaBoost, with the same settings for every library.

Forests have 100 trees grown to pure leaves, on √d columns a node for classes and d/3 for numbers.
AdaBoost has 200 stumps. Every other setting is a library's default.
"""

from functools import partial
from importlib import import_module

import numpy as np

from benchmarks.measure import Contender, Suite

TREES, STUMPS = 100, 200


def _estimator(module, family, is_regression, **settings):
    name = family + ("Regressor" if is_regression else "Classifier")
    return getattr(import_module(module), name)(**settings)


def _forest(module, family, is_regression, threads):
    share = 1 / 3 if is_regression else "sqrt"
    settings = {"n_estimators": TREES, "max_features": share, "n_jobs": threads, "random_state": 0}
    return _estimator(module, family, is_regression, **settings)


def _tree(module, is_regression, threads, **settings):
    settings |= {"n_jobs": threads} if module == "hornbeam" else {}
    return _estimator(module, "DecisionTree", is_regression, random_state=0, **settings)


def _our_adaboost(is_regression, threads):
    settings = {"n_estimators": STUMPS, "max_depth": 1, "n_jobs": threads}
    return _estimator("hornbeam", "AdaBoost", is_regression, **settings)


def _their_adaboost(is_regression, threads):
    stump = _tree("sklearn.tree", is_regression, threads, max_depth=1)
    settings = {"estimator": stump, "n_estimators": STUMPS, "random_state": 0}
    return _estimator("sklearn.ensemble", "AdaBoost", is_regression, **settings)


def _fastforest(is_regression, threads):
    """At its own defaults, which grow approximate trees on samples of the rows."""
    from fastforest import FastForest, FastForestClassifier

    kind = FastForest if is_regression else FastForestClassifier
    return kind(n_trees=TREES, seed=0)


class _Ydf:
    def __init__(self, is_regression, threads):
        self.is_regression, self.threads = is_regression, threads

    @staticmethod
    def _columns(X):
        return {f"x{index}": column for index, column in enumerate(np.asarray(X).T)}

    def fit(self, X, y):
        import ydf

        learner = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.REGRESSION if self.is_regression else ydf.Task.CLASSIFICATION,
            num_trees=TREES,
            max_depth=-1,
            min_examples=1,
            winner_take_all=False,
            compute_oob_performances=False,
            num_threads=self.threads,
        )
        self.model = learner.train(self._columns(X) | {"y": y}, verbose=0)

    def predict(self, X):
        return self.model.predict(self._columns(X), num_threads=self.threads)

    def predict_proba(self, X):
        shares = self.predict(X)
        shares = np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares
        return shares[:, np.argsort([int(label) for label in self.model.label_classes()])]


def _forests(family):
    return {
        "hornbeam": Contender(partial(_forest, "hornbeam", family), "hornbeam"),
        "intelex": Contender(partial(_forest, "sklearnex.ensemble", family), "sklearnex", 0),
        "sklearn": Contender(partial(_forest, "sklearn.ensemble", family), "sklearn", 0, 10**5),
    }


def _trees(**settings):
    return {
        "hornbeam": Contender(partial(_tree, "hornbeam", **settings), "hornbeam"),
        "sklearn": Contender(partial(_tree, "sklearn.tree", **settings), "sklearn", 0),
    }


_OTHERS = {"fastforest": Contender(_fastforest, "fastforest", 0), "ydf": Contender(_Ydf, "ydf", 0)}
_suite = partial(Suite, batch_rows=100_000, uses_brier=True)
SUITES = {
    "forest": _suite(_forests("RandomForest")),
    "other_forests": _suite(
        {"hornbeam": _forests("RandomForest")["hornbeam"], **_OTHERS}, fills_gaps=True
    ),
    "extra_trees": _suite(_forests("ExtraTrees")),
    "tree": _suite(_trees()),
    "median_tree": _suite(_trees(criterion="absolute_error"), fills_gaps=True),
    "adaboost": _suite(
        {
            "hornbeam": Contender(_our_adaboost, "hornbeam"),
            "sklearn": Contender(_their_adaboost, "sklearn", 0),
        },
        generated="generated_10k",
        fills_gaps=True,
    ),
}
