"""The mixture of experts beside scikit-learn's MLP, and what its sparsity saves.

Both libraries get the same frame. The MLP has 256 units and early stopping. Its pipeline fills gaps
with medians, scales the numbers and the target, gives a column to each of a category's 256
commonest levels, and hands over float32, in which the MLP is fastest.

    python -m benchmarks.mixture [mlp|sparsity|trees] --data FOLDER
"""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.compose import TransformedTargetRegressor, make_column_selector
from sklearn.compose import make_column_transformer as by_column
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import hornbeam
from benchmarks import tables
from benchmarks.measure import BATCH_ROWS, Contender, Result, Suite, measure, typical_seconds
from benchmarks.report import clearly_more_accurate, markdown, number, speed_table

COUNTS = 8, 16, 32, 64
SMALL_TABLE, SMALL_SPLITS = 5000, 5  # a table with fewer training rows is judged on several splits


def _ours(is_regression, threads, family="MixtureOfExperts", **settings):
    name = family + ("Regressor" if is_regression else "Classifier")
    return getattr(hornbeam, name)(n_jobs=threads, **settings)


class _WarmableClassifier(MLPClassifier):
    """The fit that loads the library has too few rows of a rare class to hold any out."""

    def fit(self, X, y):
        self.early_stopping = bool(np.bincount(y).min() > 1)
        return super().fit(X, y)


def _mlp(is_regression, threads):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", max_categories=256, sparse_output=False)
    columns = by_column((levels, make_column_selector(dtype_include="category")), remainder=numbers)
    single = FunctionTransformer(np.asarray, kw_args={"dtype": np.float32})
    settings = {"hidden_layer_sizes": (256,), "early_stopping": True, "random_state": 0}
    if not is_regression:
        return make_pipeline(columns, single, _WarmableClassifier(**settings))
    scaled = make_pipeline(StandardScaler(), single)
    network = TransformedTargetRegressor(
        MLPRegressor(**settings), transformer=scaled, check_inverse=False
    )
    return make_pipeline(columns, single, network)


CONTENDERS = {"hornbeam": Contender(_ours, "hornbeam"), "mlp": Contender(_mlp, "sklearn")}
SUITE = Suite(CONTENDERS, batch_rows=50_000)


def _over_splits(name: str, table: str, folder: Path | None, threads: int) -> Result:
    """The mean time to fit, and the losses of every split's test rows."""
    is_small = len(tables.load(table, folder, as_frame=True).y) < SMALL_TABLE
    seeds = range(SMALL_SPLITS if is_small else 1)
    splits = [measure(CONTENDERS[name], table, folder, True, threads, i, SUITE) for i in seeds]
    losses = np.concatenate([each.row_losses for each in splits])
    return replace(splits[0], fit=np.mean([each.fit for each in splits]), row_losses=losses)


def against_mlp(names: list[str], folder: Path | None, threads: int) -> str:
    results = {}
    for table in names:
        ours = _over_splits("hornbeam", table, folder, threads)
        results[table] = {"hornbeam": ours, "mlp": _over_splits("mlp", table, folder, threads)}
        print(f"{table}: {ours.fit:.3f} s, loss {ours.loss:.5g}", file=sys.stderr)
    sections = [
        speed_table(results, "Fit, in ms (test loss)", "fit", 1e-3, with_loss=True),
        clearly_more_accurate(results),
        speed_table(results, f"Predict {SUITE.batch_rows:,} rows, in ms", "batch", 1e-3),
        speed_table(results, "Predict a frame of one row, in µs", "row", 1e-6),
    ]
    return "\n".join(sections)


def against_trees(names: list[str], folder: Path | None, threads: int) -> str:
    """Test losses at the defaults, on the first split."""
    rows, families = [], ["MixtureOfExperts", "RandomForest", "GradientBoosting"]
    for table in names:
        split = tables.load(table, folder, as_frame=True)
        models = (_ours(split.is_regression, threads, each) for each in families)
        losses = [split.loss_of(each.fit(split.X, split.y)) for each in models]
        rows.append([table, *(f"{each:.5g}" for each in losses)])
    return markdown("Test loss", ["Table", *families], rows)


def sparsity(table: str, folder: Path | None, threads: int) -> str:
    """What more members cost: two experts run however many there are, but every tree does."""
    split = tables.load(table, folder, as_frame=False)
    batch, rows = split.X_test[np.arange(BATCH_ROWS) % len(split.X_test)], []

    def add(title: str, model, size_of) -> None:
        model.fit(split.X, split.y)
        predict = model.predict if split.is_regression else model.predict_proba
        predict(batch)
        times = 1e3 * typical_seconds(lambda: predict(batch)), split.loss_of(model)
        rows.append([title, f"{size_of(model):,}", *map(number, times)])

    for count in COUNTS:
        mixture = _ours(split.is_regression, threads, n_experts=count)
        add(f"{count} experts, top 2", mixture, lambda fitted: fitted.n_parameters_)
    for count in COUNTS:
        forest = _ours(split.is_regression, threads, "RandomForest", n_estimators=count)
        add(f"{count} trees", forest, lambda fitted: len(fitted.model_.members[0].trees.nodes))
    header = ["Model", "Parameters or nodes", "ms to predict", "Test loss"]
    return markdown(f"{table}, {BATCH_ROWS:,} rows", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mixture", description=__doc__)
    parser.add_argument("part", nargs="?", choices=["mlp", "sparsity", "trees"], default="mlp")
    parser.add_argument("--data", type=Path, help="a folder of Parquet files with an index.json")
    parser.add_argument("--tables", nargs="+", help="default: all of the folder's")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    names = options.tables or list(tables.real_tables(options.data)) or ["generated_100k"]
    job = options.data, options.threads
    with threadpool_limits(options.threads):
        if options.part == "mlp":
            print(against_mlp(names, *job))
        elif options.part == "trees":
            print(against_trees(names, *job))
        else:
            print(*(sparsity(each, *job) for each in names), sep="\n")


if __name__ == "__main__":
    main()
