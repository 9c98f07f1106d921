"""Boosting: 100 rounds of 63 leaves at rate 0.1, with 255 bins and 20 rows a leaf.

XGBoost and hessboost limit a leaf's hessian, not its rows. They get 20 for regression, which is
the same limit, and keep their own default for classes. Every other setting is a library's default.
"""

from benchmarks.measure import Contender, Suite

ROUNDS, LEAVES, RATE = 100, 63, 0.1
_SHARED = {"n_estimators": ROUNDS, "learning_rate": RATE}


def _hornbeam(is_regression, threads):
    from hornbeam import GradientBoostingClassifier, GradientBoostingRegressor

    estimator = GradientBoostingRegressor if is_regression else GradientBoostingClassifier
    return estimator(**_SHARED, max_leaf_nodes=LEAVES, n_jobs=threads)


def _lightgbm(is_regression, threads):
    from lightgbm import LGBMClassifier, LGBMRegressor

    estimator = LGBMRegressor if is_regression else LGBMClassifier
    return estimator(**_SHARED, num_leaves=LEAVES, n_jobs=threads, verbose=-1)


def _bonsai(is_regression, threads):
    from bonsai import BonsaiClassifier, BonsaiRegressor

    estimator = BonsaiRegressor if is_regression else BonsaiClassifier
    size = {"max_leaves": LEAVES, "max_depth": LEAVES - 1}
    return estimator(n_iters=ROUNDS, learning_rate=RATE, n_threads=threads, **size)


def _xgboost_settings(is_regression, threads):
    size = {"max_leaves": LEAVES, "max_depth": 0, "grow_policy": "lossguide"}
    return _SHARED | size | {"min_child_weight": 20 if is_regression else 1, "n_jobs": threads}


def _hessboost(is_regression, threads):
    from hessboost.sklearn import HessboostClassifier, HessboostRegressor

    estimator = HessboostRegressor if is_regression else HessboostClassifier
    return estimator(**_xgboost_settings(is_regression, threads))


def _xgboost(is_regression, threads):
    from xgboost import XGBClassifier, XGBRegressor

    estimator = XGBRegressor if is_regression else XGBClassifier
    return estimator(**_xgboost_settings(is_regression, threads), enable_categorical=True)


def _scikit_learn(is_regression, threads):
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    estimator = HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier
    return estimator(
        max_iter=ROUNDS, learning_rate=RATE, max_leaf_nodes=LEAVES, early_stopping=False
    )


CONTENDERS = {
    "hornbeam": Contender(_hornbeam, "hornbeam"),
    "lightgbm": Contender(_lightgbm, "lightgbm"),
    "bonsai": Contender(_bonsai, "bonsai", max_levels=0),
    "hessboost": Contender(_hessboost, "hessboost"),
    "xgboost": Contender(_xgboost, "xgboost"),
    "sklearn": Contender(_scikit_learn, "sklearn", max_levels=255),
}
SUITES = {"boosting": Suite(CONTENDERS)}
