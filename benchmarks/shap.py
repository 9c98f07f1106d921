"""Shapley values of 5,000 rows and of one: python -m benchmarks.shap --data FOLDER [TABLE...]

Each library explains its own booster of 100 rounds and 63 leaves, fitted as in `boosting.py`.
woodelf-explainer fits nothing, and explains LightGBM's. With --defaults, hornbeam's other models
are timed instead, at their defaults and on frames.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import hornbeam
from benchmarks import tables
from benchmarks.boosting import CONTENDERS
from benchmarks.isolation import is_installed
from benchmarks.measure import _take, typical_seconds
from benchmarks.report import OURS, lead, markdown, number

ROWS = 5_000
TABLES = ["generated_100k", "adult", "california_housing", "spambase", "dna"]
FAMILIES = ["GradientBoosting", "RandomForest", "DecisionTree", "AdaBoost", "MixtureOfExperts"]


def _xgboost(model, X):
    from xgboost import DMatrix

    return model.get_booster().predict(DMatrix(X, nthread=model.n_jobs), pred_contribs=True)


def _woodelf(model):
    from woodelf import WoodelfExplainer

    explainer = WoodelfExplainer(model)  # it reads the trees at its first call, which is not timed
    return lambda X: explainer.shap_values(pd.DataFrame(X).add_prefix("x"), verbose=False)


# By name: whose booster, and from that a function of the rows.
EXPLAINERS = {
    OURS: (OURS, lambda model: model.shap_values),
    "lightgbm": ("lightgbm", lambda model: partial(model.predict, pred_contrib=True)),
    "xgboost": ("xgboost", lambda model: partial(_xgboost, model)),
    "hessboost": (
        "hessboost",
        lambda model: partial(model.get_booster().predict, pred_contribs=True),
    ),
    "bonsai": ("bonsai", lambda model: model.pred_contribs),
    "woodelf": ("lightgbm", _woodelf),
}


def _times(explain, X):
    """Seconds for the batch, and for one row."""
    batch, row = _take(X, np.arange(ROWS) % len(X)), _take(X, slice(1))
    explain(row)
    time.sleep(0.05)  # until the last library's threads have stopped spinning
    return tuple(typical_seconds(partial(explain, each), effort=0.5) for each in (batch, row))


def against_peers(table, folder, names, threads):
    split, models, times = tables.load(table, folder, as_frame=False), {}, {}
    for name in names:
        fitter, explainer_of = EXPLAINERS[name]
        if name == "woodelf" and not split.is_regression and split.y.max() > 1:
            times[name] = np.nan, np.nan  # it explains only the first of many classes
            continue
        if fitter not in models:
            model = CONTENDERS[fitter].build(split.is_regression, threads)
            models[fitter] = model.fit(split.X, split.y)
        times[name] = _times(explainer_of(models[fitter]), split.X_test)
    return times


def at_defaults(table, folder, names, threads):
    split, times = tables.load(table, folder, as_frame=True), {}
    for name in names:
        estimator = getattr(hornbeam, name + ("Regressor" if split.is_regression else "Classifier"))
        model = estimator(n_jobs=threads).fit(split.X, split.y)
        times[name] = _times(model.shap_values, split.X_test)
    return times


def _table(title, results, which):
    names, rows = list(next(iter(results.values()))), []
    peers = [name for name in names if name != OURS] if OURS in names else []
    for table, times in results.items():
        rows.append([table, *(number(1e3 * times[name][which]) for name in names)])
        if peers:
            fastest = np.nanmin([times[name][which] for name in peers])
            rows[-1].append(lead(fastest / times[OURS][which]))
    return markdown(title, ["Table", *names, *["Against the fastest"] * bool(peers)], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--data", type=Path, help="a folder of Parquet files and index.json")
    parser.add_argument("--defaults", action="store_true")
    parser.add_argument("--only", nargs="+", choices=[*EXPLAINERS, *FAMILIES])
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    peers = list(filter(is_installed, EXPLAINERS))
    measure, names = (at_defaults, FAMILIES) if given.defaults else (against_peers, peers)
    results = {
        table: measure(table, given.data, given.only or names, given.threads)
        for table in given.tables or (TABLES if given.data else TABLES[:1])
    }
    print(_table(f"{ROWS:,} rows, in ms", results, 0))
    print(_table("One row, in ms", results, 1))


if __name__ == "__main__":
    main()
