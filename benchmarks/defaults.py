"""Each library at its defaults: test loss, time to fit and to predict, and the model's size."""

import argparse
import json
import os
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import tables
from benchmarks.isolation import apart, is_installed, use_threads
from benchmarks.measure import Contender, measure
from benchmarks.report import OURS, lead, markdown, number


class _WithCategories:
    """For a library that must be told its categories. CatBoost also refuses gaps in them."""

    def __init__(self, model, fills_gaps):
        self.model, self.fills_gaps = model, fills_gaps

    def _filled(self, X):
        gaps = [name for name in self.categories if self.fills_gaps and X[name].hasnans]
        return X.assign(**{name: X[name].astype(object).fillna("nan") for name in gaps})

    def fit(self, X, y):
        self.categories = list(X.select_dtypes("category"))
        self.model.fit(self._filled(X), y, cat_features=self.categories or None)

    def predict(self, X):
        return self.model.predict(self._filled(X))

    def predict_proba(self, X):
        return self.model.predict_proba(self._filled(X))


def _hornbeam(is_regression, threads):
    from hornbeam import GradientBoostingClassifier, GradientBoostingRegressor

    estimator = GradientBoostingRegressor if is_regression else GradientBoostingClassifier
    return estimator(n_jobs=threads)


def _catboost(is_regression, threads):
    from catboost import CatBoostClassifier, CatBoostRegressor

    estimator = CatBoostRegressor if is_regression else CatBoostClassifier
    quiet = {"verbose": False, "allow_writing_files": False}
    return _WithCategories(estimator(thread_count=threads, **quiet), fills_gaps=True)


def _chimeraboost(is_regression, threads):
    from chimeraboost import ChimeraBoostClassifier, ChimeraBoostRegressor

    estimator = ChimeraBoostRegressor if is_regression else ChimeraBoostClassifier
    return _WithCategories(estimator(thread_count=threads, random_state=0), fills_gaps=False)


def _lightgbm(is_regression, threads):
    from lightgbm import LGBMClassifier, LGBMRegressor

    return (LGBMRegressor if is_regression else LGBMClassifier)(n_jobs=threads, verbose=-1)


CONTENDERS = {
    OURS: _hornbeam,
    "chimeraboost": _chimeraboost,
    "catboost": _catboost,
    "lightgbm": _lightgbm,
}


def _file_bytes(model):
    """In the library's own format, or as a pickle if it has none."""
    model = getattr(model, "booster_", getattr(model, "model", model))
    save = getattr(model, "save", getattr(model, "save_model", None))
    if save is None:
        return len(pickle.dumps(model))
    with tempfile.TemporaryDirectory() as folder:
        save(path := f"{folder}/model")
        return Path(path).stat().st_size


def _figures(name, table, folder, threads, seed):
    built = []

    def build(*arguments):
        built.append(CONTENDERS[name](*arguments))
        return built[0]

    result = measure(Contender(build, name), table, folder, True, threads, seed)
    figures = {each: float(getattr(result, each)) for each in ("loss", "fit", "batch", "row")}
    return figures | {"bytes": _file_bytes(built[0])}


def _ratios(results, name, figure):
    """That library's figure over ours, on each table that both have run."""
    both = [each for each in results.values() if name in each and OURS in each]
    return np.array([each[name][figure] / each[OURS][figure] for each in both])


def _geometric_mean(values):
    return np.exp(np.log(values).mean())


def _table(results, names, title, cell):
    rows = (
        [table, *(cell(each[name], each.values()) if name in each else "" for name in names)]
        for table, each in results.items()
    )
    return markdown(title, ["Table", *names], rows)


def _summary(results, name):
    losses = 1 / _ratios(results, name, "loss")
    costs = (
        _geometric_mean(_ratios(results, name, each)) for each in ("fit", "batch", "row", "bytes")
    )
    wins = f"{(losses < 1).sum()} of {len(losses)}"
    return [
        name,
        wins,
        f"{np.median(losses):.3f}",
        f"{losses.max():.3f}",
        *map(lead, costs),
    ]


def report(results, names):
    def fitting(each, rivals):
        mark = "**" * (each["loss"] == min(rival["loss"] for rival in rivals))
        return f"{mark}{each['loss']:.5g}{mark} ({number(each['fit'])})"

    def serving(each, _):
        return " / ".join(
            map(number, (each["batch"] * 1e3, each["row"] * 1e6, each["bytes"] / 1e6))
        )

    peers = [name for name in names if name != OURS and len(_ratios(results, name, "loss"))]
    header = ["Peer", "Our loss is lower on", "Median ratio", "Worst ratio"]
    header += ["Its fit time", "Its batch time", "Its row time", "Its file size"]
    sections = [
        markdown("Against each peer", header, (_summary(results, each) for each in peers)),
        _table(results, names, "Test loss, with the least in bold (seconds to fit)", fitting),
        _table(results, names, "Predict 200,000 rows in ms / one row in µs / file in MB", serving),
    ]
    return "\n".join(sections)


def plot(results, names, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name in names:
        times, excess = _ratios(results, name, "fit"), 100 * (_ratios(results, name, "loss") - 1)
        colour = axes.scatter(times, excess.clip(max=25), s=14, alpha=0.45).get_facecolor()[0][:3]
        middle = _geometric_mean(times), np.median(excess)
        axes.scatter(*middle, s=130, color=colour, edgecolor="black", zorder=3, label=name)
    axes.axhline(0, color="grey", linewidth=0.5)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_xlabel("Time to fit, against hornbeam's")
    axes.set_ylabel("Test loss above hornbeam's, % (cut off at 25)")
    axes.set_title("Default settings: a dot for each table, a disc for the typical one")
    axes.legend()
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.defaults", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="Parquet files and an index.json")
    parser.add_argument("--tables", nargs="*", help="default: all of the folder's")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, help="default: all installed")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--seed", type=int, default=0, help="of the split")
    parser.add_argument("--records", type=Path, help="a JSON file that keeps the peers' results")
    parser.add_argument("--plot", type=Path, help="where to draw loss against time")
    options = parser.parse_args()
    use_threads(options.threads)

    kept = options.records
    results = json.loads(kept.read_text()) if kept and kept.exists() else {}
    installed = list(filter(is_installed, options.only or CONTENDERS))
    for table in tables.real_tables(options.data) if options.tables is None else options.tables:
        known = results.setdefault(table, {})
        for name in (each for each in installed if each == OURS or each not in known):
            known[name] = apart(_figures, name, table, options.data, options.threads, options.seed)
            print(f"{table}, {name}: {known[name]}", file=sys.stderr)
            if kept:
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_text(json.dumps(results))
    names = [name for name in CONTENDERS if any(name in each for each in results.values())]
    print(report(results, names))
    if options.plot:
        plot(results, names, options.plot)


if __name__ == "__main__":
    main()
