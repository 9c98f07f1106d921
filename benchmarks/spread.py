"""Boosting on a cluster of two workers, beside one process with two threads.

    python -m benchmarks.spread [--rows 10000000] [--only cluster hornbeam lightgbm bonsai]
    python -m benchmarks.spread --data FOLDER     # test losses at the defaults, on real tables

Each measurement has a process to itself. The rows are in memory before the clock starts.
"""

import argparse
import logging
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import log_loss

from benchmarks import boosting, tables
from benchmarks.isolation import apart
from benchmarks.measure import _resident
from benchmarks.report import NO_RESULT, markdown, number

PARTITION_ROWS = 500_000
WORKERS = 2


class _Traffic(logging.Handler):
    """Keeps the counts that a fit logs as it ends."""

    def emit(self, record):
        self.counts = record.args


def _partitions(n_rows):
    """The size and the seed of each."""
    return [(PARTITION_ROWS, seed) for seed in range(1, n_rows // PARTITION_ROWS + 1)]


def _timed(model, X, y):
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before, start, busy = _resident("VmRSS"), time.perf_counter(), time.process_time()
    model.fit(X, y)
    seconds, growth = time.perf_counter() - start, _resident("VmHWM") - before
    busy = time.process_time() - busy
    X_test, y_test = tables._generate(200_000, 0)
    return {
        "Seconds": seconds,
        "CPU seconds in this process": busy,
        "Test log loss": log_loss(y_test, model.predict_proba(X_test)),
        "MB added to this process": growth / 1e6,
    }


def _on_one_machine(library, n_rows, settings):
    parts = [tables._generate(*each) for each in _partitions(n_rows)]
    X, y = map(np.concatenate, zip(*parts, strict=True))
    del parts
    model = boosting.CONTENDERS[library].build(False, WORKERS).set_params(**settings)
    model.fit(X[:5_000], y[:5_000])  # loads the compiled code
    return _timed(model, X, y)


def _on_cluster(n_rows, settings):
    import dask
    import dask.array as da
    from distributed import Client, wait

    import hornbeam.dask

    log, traffic = logging.getLogger("hornbeam.dask"), _Traffic()
    log.setLevel(logging.INFO)
    log.addHandler(traffic)
    cluster = hornbeam.dask.local_cluster(n_workers=WORKERS, threads_per_worker=1)
    with cluster, Client(cluster) as client:
        parts = [dask.delayed(tables._generate)(*each) for each in _partitions(n_rows)]
        X = da.vstack([da.from_delayed(each[0], (PARTITION_ROWS, 28), "f4") for each in parts])
        y = da.hstack([da.from_delayed(each[1], (PARTITION_ROWS,), "i8") for each in parts])
        X, y = client.persist([X, y])
        wait([X, y])
        plain = boosting.CONTENDERS["hornbeam"].build(False, WORKERS).set_params(**settings)
        model = hornbeam.dask.GradientBoostingClassifier(**plain.get_params())
        model.set_params(n_estimators=2).fit(
            X[: 2 * PARTITION_ROWS : 100], y[: 2 * PARTITION_ROWS : 100]
        )
        found = _timed(model.set_params(n_estimators=plain.n_estimators), X, y)
    n_trees = model.n_estimators_
    return found | {
        "Round trips a tree": traffic.counts["rounds"] / n_trees,
        "kB out, a tree and worker": traffic.counts["sent"] / n_trees / WORKERS / 1e3,
        "kB in, a tree and worker": traffic.counts["received"] / n_trees / WORKERS / 1e3,
    }


def _speeds(options):
    trees, leaves = options.trees, options.leaves
    settings = {
        "hornbeam": {"n_estimators": trees, "max_leaf_nodes": leaves},
        "lightgbm": {"n_estimators": trees, "num_leaves": leaves},
        "bonsai": {"n_iters": trees, "max_leaves": leaves},
    }
    results = [
        apart(_on_cluster, options.rows, settings["hornbeam"])
        if name == "cluster"
        else apart(_on_one_machine, name, options.rows, settings[name])
        for name in options.only
    ]
    rows = (
        [figure, *(_figure(each.get(figure)) for each in results)]
        for figure in max(results, key=len)
    )
    title = f"{trees} trees of {leaves} leaves, on {options.rows:,} rows"
    print(markdown(title, ["", *options.only], rows))


def _figure(value):
    return NO_RESULT if value is None else f"{value:.4f}" if value < 1 else number(value)


def _losses(options):
    """The rows are sorted by the target, so that no partition is like the table."""
    import dask.dataframe as dd
    from distributed import Client

    import hornbeam.dask
    from hornbeam.dask import sample

    families = {
        "boosting": ("GradientBoostingClassifier", "GradientBoostingRegressor"),
        "forest": ("RandomForestClassifier", "RandomForestRegressor"),
        "linear": ("LogisticRegression", "LinearRegression"),
    }
    cluster = hornbeam.dask.local_cluster(n_workers=WORKERS, threads_per_worker=1)
    rows = []
    with cluster, Client(cluster):
        for table in options.tables:
            split = tables.load(table, options.data, as_frame=True)
            frame = split.X.assign(_y=split.y).sort_values("_y").reset_index(drop=True)
            spread = dd.from_pandas(frame, npartitions=4)
            # Or the driver would have every row.
            sample.MAX_ROWS = sample.MAX_WHOLE_ROWS = len(frame) // 4
            rows.append([table])
            for family in options.families:
                name = families[family][split.is_regression]
                there = getattr(hornbeam.dask, name)().fit(spread.drop(columns="_y"), spread["_y"])
                here = getattr(hornbeam, name)().fit(split.X, split.y)
                gap = split.loss_of(there) / split.loss_of(here) - 1
                rows[-1].append(f"{gap:+.1%}")
    title = "Test loss against one machine's"
    print(markdown(title, ["Table", *options.families], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**7)
    parser.add_argument("--trees", type=int, default=boosting.ROUNDS)
    parser.add_argument("--leaves", type=int, default=31)
    parser.add_argument("--only", nargs="+", default=["cluster", "hornbeam", "lightgbm", "bonsai"])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--tables", nargs="+", default=["adult", "diamonds", "wildlife_strikes"])
    parser.add_argument("--families", nargs="+", default=["boosting", "forest", "linear"])
    options = parser.parse_args()
    (_losses if options.data else _speeds)(options)


if __name__ == "__main__":
    main()
