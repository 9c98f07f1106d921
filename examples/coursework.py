"""Draw the seven figures of a first course on trees, boosting and k-means.

    python examples/coursework.py --out figures [--data FOLDER]

Without --data, the points are generated. FOLDER holds whitespace-separated numbers, no header:

    svm-train.txt, svm-test.txt    x1, x2 and y, whose class is +1 if y > 0, and otherwise -1
    krr-train.txt, krr-test.txt    x and y

That is the layout of the homework data of David Rosenberg's NYU course DS-GA 1003
(github.com/davidrosenberg/mlcourse, CC BY 4.0).
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

import hornbeam

DEPTHS = range(1, 7)
ROUNDS = (1, 5, 10, 20, 50, 100)
CLUSTER_COUNTS = range(1, 11)
# Start from 0, fit each tree to the negative gradient by least squares, and add a tenth of it.
TEXTBOOK = {"init": "zero", "step": "gradient", "learning_rate": 0.1, "min_samples_leaf": 1}
BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray


class Task(NamedTuple):
    train: Rows
    test: Rows


def generated_tasks() -> tuple[Task, Task]:
    """Three clouds in the plane, with class -1 inside a blurred circle; and a noisy wave."""
    rng = np.random.default_rng(0)

    def clouds(n_rows: int) -> Rows:
        X = rng.choice([[-3, -1.5], [0, 3], [3, -1.5]], n_rows) + rng.normal(0, 1.2, (n_rows, 2))
        return Rows(X, np.where(np.hypot(*X.T) + rng.normal(0, 0.3, n_rows) > 3.2, 1, -1))

    def wave(n_rows: int) -> Rows:
        x = rng.random(n_rows)
        return Rows(x[:, None], np.sin(9 * x) * (1 - x / 2) + rng.normal(0, 0.15, n_rows))

    return Task(clouds(250), clouds(1000)), Task(wave(100), wave(500))


def read_tasks(folder: Path) -> tuple[Task, Task]:
    def read(name: str, n_columns: int) -> Iterator[Rows]:
        for path in folder / f"{name}-train.txt", folder / f"{name}-test.txt":
            try:
                table = np.loadtxt(path, ndmin=2)
            except ValueError as error:
                raise ValueError(f"{path}: {error}") from None
            if table.shape[1] != n_columns or not np.isfinite(table).all():
                raise ValueError(f"{path}: each line must hold {n_columns} finite numbers.")
            yield Rows(table[:, :-1], table[:, -1])

    signed = (Rows(X, np.where(y > 0, 1, -1)) for X, y in read("svm", 3))
    return Task(*signed), Task(*read("krr", 2))


def draw_regions(axes: Any, model: Any, task: Task) -> str:
    """Shade the plane by the sign of the prediction, and return the errors in words."""

    def classify(X: np.ndarray) -> np.ndarray:
        return np.where(model.predict(X) > 0, 1, -1)

    X, y = task.train
    margin = 0.05 * np.ptp(X, axis=0)
    x1, x2 = np.meshgrid(*np.linspace(X.min(axis=0) - margin, X.max(axis=0) + margin, 400).T)
    signs = classify(np.c_[x1.ravel(), x2.ravel()]).reshape(x1.shape)
    axes.contourf(x1, x2, signs, [-2, 0, 2], cmap=ListedColormap([BLUE, ORANGE]), alpha=0.2)
    for sign, label, colour, marker in (-1, "−1", BLUE, "o"), (1, "+1", ORANGE, "^"):
        axes.scatter(*X[y == sign].T, s=9, c=colour, marker=marker, label=f"training class {label}")
    axes.set(xlabel="x₁", ylabel="x₂")
    train, test = (np.mean(classify(rows.X) != rows.y) for rows in task)
    return f"wrong: {train:.1%} of training, {test:.1%} of test"


def draw_curve(axes: Any, model: Any, task: Task) -> str:
    """Draw the prediction over the training rows, and return the errors in words."""
    X, y = task.train
    grid = np.linspace(X.min(), X.max(), 2000)
    axes.scatter(X[:, 0], y, s=9, c=BLUE, label="training rows")
    axes.plot(grid, model.predict(grid[:, None]), c=ORANGE, label="prediction")
    axes.set(xlabel="x", ylabel="y")
    train, test = (np.abs(model.predict(rows.X) - rows.y).mean() for rows in task)
    return f"mean |error|: {train:.3f} training, {test:.3f} test"


def panels(title: str, models: dict[str, Any], draw: Callable[..., str], task: Task) -> Figure:
    """Fit six models, and give each a panel."""
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    grid = figure.subplots(2, 3, sharex=True, sharey=True)
    for axes, (name, model) in zip(grid.flat, models.items(), strict=True):
        errors = draw(axes, model.fit(*task.train), task)
        axes.set_title(f"{name}\n{errors}", fontsize=10)
        axes.label_outer()
    figure.suptitle(title)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def trees(kind: type, criterion: str) -> dict[str, Any]:
    return {f"depth {depth}": kind(criterion=criterion, max_depth=depth) for depth in DEPTHS}


def boosters(kind: type, depth: int) -> dict[str, Any]:
    return {
        f"{n} round{'s' * (n > 1)}": kind(
            n_estimators=n, max_depth=depth, max_leaf_nodes=None, **TEXTBOOK
        )
        for n in ROUNDS
    }


def three_clusters(X: np.ndarray) -> Figure:
    model, figure = hornbeam.KMeans(3).fit(X), Figure(layout="constrained")
    axes = figure.subplots()
    for cluster, (colour, marker) in enumerate([(BLUE, "o"), (ORANGE, "^"), (GREEN, "s")]):
        members = X[model.labels_ == cluster]
        axes.scatter(*members.T, s=14, c=colour, marker=marker, label=f"{len(members)} rows")
    axes.scatter(*model.cluster_centers_.T, s=160, c="k", marker="X", ec="w", label="centres")
    axes.set(title="k-means with k = 3", xlabel="x₁", ylabel="x₂", aspect="equal")
    figure.legend(loc="outside lower center", ncols=4)
    return figure


def loss_against_k(X: np.ndarray) -> Figure:
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    losses = [hornbeam.KMeans(k).fit(X).inertia_ for k in CLUSTER_COUNTS]
    axes.plot(CLUSTER_COUNTS, losses, "o-", c=BLUE)
    axes.set(title="k-means: loss against k", xlabel="k", xticks=CLUSTER_COUNTS, ylim=(0, None))
    axes.set_ylabel("sum of squared distances to the nearest centre")
    axes.grid(alpha=0.3)
    return figure


def figures(plane: Task, line: Task) -> dict[str, Figure]:
    return {
        "DT_entropy": panels(
            "Decision trees, split by entropy",
            trees(hornbeam.DecisionTreeClassifier, "entropy"),
            draw_regions,
            plane,
        ),
        "DT_regression": panels(
            "Regression trees, split by absolute error, with the median in each leaf",
            trees(hornbeam.DecisionTreeRegressor, "absolute_error"),
            draw_curve,
            line,
        ),
        "GBM_l2": panels(
            "Gradient boosting on classes ±1: squared loss, depth 2, rate 0.1",
            boosters(hornbeam.GradientBoostingRegressor, depth=2),
            draw_regions,
            plane,
        ),
        "GBM_logistic": panels(
            "Gradient boosting on classes ±1: logistic loss, depth 3, rate 0.1",
            boosters(hornbeam.GradientBoostingClassifier, depth=3),
            draw_regions,
            plane,
        ),
        "GBM_regression": panels(
            "Gradient boosting for regression: squared loss, depth 2, rate 0.1",
            boosters(hornbeam.GradientBoostingRegressor, depth=2),
            draw_curve,
            line,
        ),
        "clustering_1": three_clusters(plane.train.X),
        "clustering_2": loss_against_k(plane.train.X),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to draw")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the four files to learn from")
    arguments = parser.parse_args()
    try:
        drawn = figures(*(read_tasks(arguments.data) if arguments.data else generated_tasks()))
        arguments.out.mkdir(parents=True, exist_ok=True)
        for name, figure in drawn.items():
            path = arguments.out / f"{name}.pdf"
            figure.savefig(path)
            print(path)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
