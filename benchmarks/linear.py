"""Time the linear models beside their peers, in one process, and print a Markdown table.

hornbeam runs at its defaults on raw columns. The peers get standardised columns for free, and the
loosest tolerance that brings them within 1e-4 of their objective's optimum.
"""

import argparse
import json
import sys
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from time import perf_counter, process_time, sleep

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks import linear_tables
from benchmarks.report import lead, markdown, number, summary
from hornbeam import LinearRegression, LogisticRegression, Ridge

SUITES = {"logistic": (LogisticRegression, 1), "ridge": (Ridge, 1), "ols": (LinearRegression, 0)}
TITLES = {"logistic": "Logistic regression", "ridge": "Ridge", "ols": "Least squares"}
WITHIN = 1e-4
TOLERANCES = [10 ** (-power / 2) for power in range(4, 21)]
MOST_COEFFICIENTS_FOR_NEWTON = 1000  # past that a peer's Hessians leave it far behind


def objective(model, table, X, penalty):
    """As scikit-learn defines it."""
    coefs = np.atleast_2d(model.coef_).astype(np.float64)
    scores = X @ coefs.T + model.intercept_
    if table.is_regression:
        loss = np.sum((scores[:, 0] - table.y) ** 2) / 2
    else:
        scores = np.hstack([0 * scores, scores]) if len(coefs) == 1 else scores
        scores -= scores.max(axis=1, keepdims=True)
        loss = np.log(np.exp(scores).sum(axis=1)).sum() - scores[range(len(scores)), table.y].sum()
    return loss + penalty * np.vdot(coefs, coefs) / 2


def logistic_peers(table):
    from sklearn.linear_model import LogisticRegression as Peer

    peers = {"lbfgs": lambda tol: Peer(tol=tol, max_iter=10_000)}
    if table.X.shape[1] * table.y.max() <= MOST_COEFFICIENTS_FOR_NEWTON:
        peers["newton-cholesky"] = lambda tol: Peer(tol=tol, solver="newton-cholesky")
    if table.y.max() == 1 and len(peers) > 1 and find_spec("glum"):
        from glum import GeneralizedLinearRegressor as Glum

        alpha = 1 / len(table.y)
        peers["glum"] = lambda tol: Glum(family="binomial", alpha=alpha, gradient_tol=tol)
    return peers


def least_squares_peers(table, penalty):
    from sklearn import linear_model

    def build(library):
        return lambda tol: library.Ridge(tol=tol) if penalty else library.LinearRegression(tol=tol)

    peers = {"scikit-learn": build(linear_model)}
    if not sparse.issparse(table.X) and table.X.shape[1] <= len(table.y) and find_spec("sklearnex"):
        from sklearnex import linear_model as intelex

        peers["intelex"] = lambda _: intelex.Ridge() if penalty else intelex.LinearRegression()
    if penalty and table.X.shape[1] <= MOST_COEFFICIENTS_FOR_NEWTON and find_spec("glum"):
        from glum import GeneralizedLinearRegressor as Glum

        peers["glum"] = lambda tol: Glum(alpha=1 / len(table.y), gradient_tol=tol)
    return peers


def seconds(work):
    """The median of up to 25 runs."""
    sleep(0.05)  # until the last contender's threads have stopped spinning
    times = []
    while len(times) < 25 and sum(times) < 0.15:
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times)


def peer_seconds(work):
    """With every core or one, whichever is faster: a peer's pools of threads can fight."""
    with threadpool_limits(1):
        alone = seconds(work)
    return min(alone, seconds(work))


def tune(suite, table):
    """The optimum on raw and on standardised columns, and each peer's tolerance, or None."""
    ours, penalty = SUITES[suite]
    best = [
        objective(ours(tol=1e-6).fit(X, table.y), table, X, penalty)
        for X in (table.X, table.standardised)
    ]
    tolerances, fastest = {}, np.inf
    for name, build in peers_of(suite, table).items():
        tolerances[name] = None
        for tol in TOLERANCES if sparse.issparse(table.X) or suite == "logistic" else [1e-6]:
            start = process_time()
            model = build(tol).fit(table.standardised, table.y)
            taken = process_time() - start
            if objective(model, table, table.standardised, penalty) <= best[1] * (1 + WITHIN):
                tolerances[name], fastest = tol, min(fastest, taken)
                break
            if taken > fastest + 0.5:  # it has lost already
                break
    return best, tolerances


def peers_of(suite, table):
    if suite == "logistic":
        return logistic_peers(table)
    return least_squares_peers(table, SUITES[suite][1])


def compare(suite, table, best, tolerances):
    """Seconds by contender, and how far hornbeam's objective is above the optimum."""
    ours, penalty = SUITES[suite]
    model = ours().fit(table.X, table.y)
    excess = (objective(model, table, table.X, penalty) - best[0]) / max(best[0], 1)
    times = {"hornbeam": seconds(partial(model.fit, table.X, table.y))}
    if table.frame is not None:
        times["from a frame"] = seconds(partial(model.fit, table.frame, table.y))
    for name, build in peers_of(suite, table).items():
        if tolerances.get(name):
            fit = partial(build(tolerances[name]).fit, table.standardised, table.y)
            times[name] = peer_seconds(fit)
    return times, excess


def report_fits(title, results):
    columns = list(dict.fromkeys(name for times, _ in results.values() for name in times))
    rows, leads = [], []
    for table, (times, excess) in results.items():
        peers = [each for name, each in times.items() if name not in ("hornbeam", "from a frame")]
        leads.append(min(peers, default=np.nan) / times["hornbeam"])
        cells = [number(1e3 * times.get(name, np.nan)) for name in columns]
        rows.append([table, *cells, lead(leads[-1]), f"{max(excess, 1e-16):.0e}"])
    header = ["Table", *columns, "Against the fastest", "Excess"]
    print(markdown(f"{title}, in ms", header, rows, summary(leads)))


def report_predictions():
    from sklearn.linear_model import LogisticRegression as Peer

    rows = []
    for name in "normal_1000000x28", "classes100_20000x50", "words_100000x100000":
        table = linear_tables.load(name, None, is_regression=False)
        models = [kind(max_iter=2).fit(table.X, table.y) for kind in (LogisticRegression, Peer)]
        for label, X in ("all rows", table.X), ("one row", table.X[:1]):
            ours, theirs = (partial(model.predict_proba, X) for model in models)
            times = seconds(ours), peer_seconds(theirs)
            cells = [f"{each * 1e6:,.0f}" for each in times]
            rows.append([f"{name}, {label}", *cells, lead(times[1] / times[0])])
    print(markdown("`predict_proba`, in µs", ["Table", "hornbeam", "scikit-learn", "Ratio"], rows))


def run_suite(suite, options):
    is_kept = options.tuning and options.tuning.exists()
    tuning, results = json.loads(options.tuning.read_text()) if is_kept else {}, {}
    for name in options.tables or linear_tables.names(options.data, suite):
        table, key = linear_tables.load(name, options.data, suite != "logistic"), f"{suite} {name}"
        if key not in tuning:
            tuning[key] = tune(suite, table)
            if options.tuning:
                options.tuning.write_text(json.dumps(tuning))
        results[name] = compare(suite, table, *tuning[key])
        print(key, *results[name], file=sys.stderr)
    report_fits(TITLES[suite], results)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.linear", description=__doc__)
    suites = [*SUITES, "predict"]
    parser.add_argument("suites", nargs="*", default=suites, help=", ".join(suites))
    parser.add_argument("--data", type=Path, help="a folder of Parquet files with an index.json")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--tuning", type=Path, help="a file that keeps the peers' tolerances")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for suite in options.suites:
        report_predictions() if suite == "predict" else run_suite(suite, options)


if __name__ == "__main__":
    main()
