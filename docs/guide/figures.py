"""Draw the guide's figures: `python docs/guide/figures.py [NAME...]`."""

import argparse
import io
from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from PIL import Image
from sklearn import datasets

import hornbeam
from hornbeam import theory

COLOURS = BLUE, ORANGE, GREEN, PINK, YELLOW = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"
STYLE = {
    "axes.prop_cycle": mpl.cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "legend.frameon": False,
}
NO_TICKS = {"xticks": [], "yticks": []}
Panels = Sequence[Axes]


def moons(n_rows: int, seed: int, noise: float = 0.3) -> tuple[np.ndarray, np.ndarray]:
    return datasets.make_moons(n_rows, noise=noise, random_state=seed)


def friedman(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Twenty columns, of which five matter, and two of those only together."""
    return datasets.make_friedman1(n_rows, 20, noise=2, random_state=seed)


def trees(panels: Panels) -> None:
    (X, y), new = moons(300, 0), moons(5000, 1)
    x1, x2 = np.meshgrid(*np.linspace(X.min(axis=0) - 0.1, X.max(axis=0) + 0.1, 300).T)
    shades = ListedColormap([BLUE, ORANGE])
    for axes, depth in zip(panels, (2, None), strict=False):
        tree = hornbeam.DecisionTreeClassifier(criterion="entropy", max_depth=depth).fit(X, y)
        regions = tree.predict(np.c_[x1.ravel(), x2.ravel()]).reshape(x1.shape)
        axes.contourf(x1, x2, regions, [-0.5, 0.5, 1.5], cmap=shades, alpha=0.2)
        axes.scatter(*X.T, c=y, cmap=shades, s=6)
        axes.set(title=f"max_depth={depth}: {tree.get_n_leaves()} leaves", **NO_TICKS)
    depths = range(1, 15)
    for least, colour in (1, GREEN), (10, PINK):
        tree = hornbeam.DecisionTreeClassifier(criterion="entropy", min_samples_leaf=least)
        fits = (tree.set_params(max_depth=depth).fit(X, y) for depth in depths)
        train, test = np.array([(1 - each.score(X, y), 1 - each.score(*new)) for each in fits]).T
        panels[2].plot(depths, test, c=colour, label=f"min_samples_leaf={least}")
        panels[2].plot(depths, train, "--", c=colour)
    panels[2].set(
        title="Error: new rows, and training (dashed)", xlabel="max_depth", xticks=depths[1::2]
    )
    panels[2].legend()


def forests(panels: Panels) -> None:
    rows, new, counts = friedman(500, 0), friedman(2000, 1), (1, 2, 4, 7, 10, 14, 20)
    found = {
        count: hornbeam.RandomForestRegressor(100, max_features=count).fit(*rows).diagnostics(*new)
        for count in counts
    }
    for count, colour in zip((1, 7, 20), COLOURS, strict=False):
        losses = found[count].loss_curve
        panels[0].semilogx(range(1, 101), losses, c=colour, label=f"max_features={count}")
        panels[0].axhline(found[count].variance_floor, c=colour, ls=":")
    panels[0].set(title="Squared error, and its floor (dotted)", xlabel="trees", ylim=(0, None))
    panels[1].plot(
        counts, [each.tree_variance for each in found.values()], "o-", c=PINK, label="σ²"
    )
    panels[1].plot(counts, [each.variance_floor for each in found.values()], "ko-", label="ρσ²")
    panels[1].set(title="One tree's error, and the floor", xlabel="max_features", ylim=(0, None))
    panels[1].set_xticks(counts)

    sizes, rows, new = (3, 5, 9, 15, 25, 41), moons(300, 0), moons(5000, 1)
    votes = [hornbeam.RandomForestClassifier(n).fit(*rows).diagnostics(*new) for n in sizes]
    p = votes[-1].tree_accuracy
    panels[2].plot(sizes, [theory.majority_vote_bound(p, n) for n in sizes], label="Hoeffding")
    panels[2].plot(sizes, [theory.majority_vote_error(p, n) for n in sizes], label="independent")
    panels[2].plot(sizes, [each.vote_error for each in votes], label="real trees")
    panels[2].set(title=f"Error of a vote at p = {p:.2f}", xlabel="voters", yscale="log")
    for axes in panels:
        axes.legend()


def adaboost(panels: Panels) -> None:
    rows, new = moons(200, 0, noise=0.2), moons(2000, 1, noise=0.2)
    for axes, (depth, rate) in zip(panels, [(1, 1), (3, 1), (3, 0.1)], strict=True):
        model = hornbeam.AdaBoostClassifier(n_estimators=500, max_depth=depth, learning_rate=rate)
        bounds = model.fit(*rows).training_error_bound_
        rounds = np.arange(1, len(bounds) + 1)
        for name, (X, y) in ("training", rows), ("new rows", new):
            axes.plot(rounds, [np.mean(each != y) for each in model.staged_predict(X)], label=name)
        axes.plot(rounds, bounds, "k:", label="bound")
        axes.set(title=f"max_depth={depth}, learning_rate={rate}", xlabel="rounds", xscale="log")
        axes.set_ylim(-0.01, 0.4)
    panels[0].set_ylabel("error")
    panels[1].legend()


def boosting(panels: Panels) -> None:
    rows, (X_val, y_val) = friedman(1000, 0), friedman(2000, 1)
    usual = {"n_estimators": 1000, "learning_rate": 0.1, "max_depth": 3, "max_leaf_nodes": None}
    trials = {
        "learning_rate": (1, 0.1, 0.01),
        "max_depth": (1, 3, 8),
        "min_samples_leaf": (20, 150, 300),
    }
    for axes, (name, values) in zip(panels, trials.items(), strict=True):
        for value in values:
            model = hornbeam.GradientBoostingRegressor(**usual | {name: value})
            losses = model.fit(*rows, X_val=X_val, y_val=y_val).validation_loss_
            axes.semilogx(np.arange(1, len(losses) + 1), losses, label=str(value))
        axes.axhline(4, c="k", ls=":")
        axes.set(title=name, xlabel="rounds", ylim=(0, 30))
        axes.legend(loc="upper right")
    panels[0].set_ylabel("squared error on new rows")


def linear(panels: Panels) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 8)) + 0.5 * rng.normal(size=(500, 1))
    y = X[:, :3] @ [2, -1, 0.5] + rng.logistic(size=500) > 0
    for rate in 0.01, 0.1, 1:
        model = hornbeam.LogisticRegression(C=np.inf, solver="gd", learning_rate=rate)
        losses = model.set_params(max_iter=50_000).fit(X, y).loss_curve_[:3000]
        panels[0].semilogx(np.arange(1, len(losses) + 1), losses, label=f"learning_rate={rate}")
    panels[0].set(title="Log loss in gradient descent", xlabel="steps", ylim=(0.25, 0.7))
    panels[0].legend(loc="lower left")
    strengths = np.geomspace(1e-3, 10, 40)
    for axes, ratio in zip(panels[1:], (0, 1), strict=True):
        fits = (hornbeam.LogisticRegression(C=C, l1_ratio=ratio).fit(X, y) for C in strengths)
        paths = np.vstack([each.coef_ for each in fits])
        axes.semilogx(strengths, paths[:, 3:], c="silver")
        axes.semilogx(strengths, paths[:, :3])
        axes.set(title=f"Coefficients, l1_ratio={ratio}", xlabel="C")


def mixture(panels: Panels) -> None:
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3000, 2))
    model = hornbeam.MixtureOfExpertsRegressor(n_experts=4, top_k=1, expert="linear")
    model.fit(X, np.abs(X).sum(axis=1) + rng.normal(0, 0.05, len(X)))
    panels[0].scatter(*X.T, c=np.take(COLOURS, model.route(X).argmax(axis=1)), s=4)
    panels[0].set(title="Four linear experts on |x₁| + |x₂|", xlabel="x₁", ylabel="x₂", **NO_TICKS)

    rows, experts = friedman(2000, 0), np.arange(1, 9)
    for shift, balance in (-0.2, 0), (0.2, 0.1):
        loads = hornbeam.MixtureOfExpertsRegressor(load_balance=balance).fit(*rows).expert_load_
        panels[1].bar(experts + shift, np.sort(loads)[::-1], 0.4, label=f"load_balance={balance}")
    panels[1].set(title="Share of the choices", xlabel="expert, busiest first", xticks=experts)

    counts = (2, 8, 16, 32, 64)
    fits = [hornbeam.MixtureOfExpertsRegressor(n_experts=n, max_iter=1).fit(*rows) for n in counts]
    panels[2].plot(counts, [each.n_parameters_ / 1000 for each in fits], "o-", c=GREEN, label="all")
    active = [each.n_active_parameters_ / 1000 for each in fits]
    panels[2].plot(counts, active, "o-", c=PINK, label="used by one row")
    panels[2].set(title="Thousands of parameters, top_k=2", xlabel="n_experts", xticks=counts)
    panels[1].legend()
    panels[2].legend()


def kmeans(panels: Panels) -> None:
    centres = [[0, 0], [7, 1], [1, 8], [16, 10], [22, 5]]
    X, _ = datasets.make_blobs(500, centers=centres, random_state=0)
    starts = (hornbeam.KMeans(5, init="random", n_init=1, random_state=seed) for seed in range(10))
    unlucky = max((each.fit(X) for each in starts), key=lambda each: each.inertia_)
    fits = {"The default start": hornbeam.KMeans(5).fit(X), "An unlucky random start": unlucky}
    for axes, (name, model) in zip(panels, fits.items(), strict=False):
        axes.scatter(*X.T, c=np.take(COLOURS, model.labels_), s=6)
        axes.scatter(*model.cluster_centers_.T, c="k", marker="X", s=80, ec="w")
        axes.set(title=f"{name}: J = {model.inertia_:,.0f}", **NO_TICKS)
    model = hornbeam.KMeans("auto", max_clusters=10).fit(X)
    panels[2].semilogy(range(1, 11), model.inertia_curve_[:10], "o-")
    panels[2].axvline(model.n_clusters_, c="k", ls=":")
    panels[2].set(title='J, and the choice of "auto"', xlabel="n_clusters", xticks=range(1, 11))


def pca(panels: Panels) -> None:
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[4, 1.8], [1.8, 2]], 300)
    model, angles = hornbeam.PCA().fit(X), np.linspace(0, np.pi, 181)
    panels[0].scatter(*X.T, c="silver", s=6)
    panels[1].plot(np.degrees(angles), np.var(X @ [np.cos(angles), np.sin(angles)], 0, ddof=1), "k")
    for u, variance, colour in zip(
        model.components_, model.explained_variance_, COLOURS, strict=False
    ):
        panels[0].arrow(*model.mean_, *2 * np.sqrt(variance) * u, width=0.08, color=colour)
        panels[1].plot(np.degrees(np.arctan2(u[1], u[0])) % 180, variance, "o", c=colour)
    panels[0].set(title="The two components", aspect="equal", **NO_TICKS)
    panels[1].set(title="Variance along u", xlabel="angle of u, in degrees", ylim=(0, None))
    for standardize, colour in (False, GREEN), (True, PINK):
        shares = hornbeam.PCA(standardize=standardize).fit(datasets.load_wine().data)
        kept = shares.explained_variance_ratio_.cumsum()
        panels[2].plot(range(1, 14), kept, "o-", c=colour, label=f"{standardize=}")
    panels[2].set(title="Share of the variance of wines", xlabel="n_components", ylim=(0, 1.05))
    panels[2].legend()


def eigenmaps(panels: Panels) -> None:
    along = np.linspace(1, 16, 600) ** 0.5 * np.pi * 1.5
    X = np.c_[along * np.cos(along), along * np.sin(along)]
    X += np.random.default_rng(0).normal(0, 0.3, X.shape)
    for axes, count in zip(panels, (10, 100), strict=False):
        y = hornbeam.SpectralEmbedding(1, n_neighbors=count).fit_transform(X)[:, 0]
        axes.scatter(*X.T, c=y, s=8)
        axes.set(title=f"n_neighbors={count}", aspect="equal", **NO_TICKS)
    y = hornbeam.SpectralEmbedding(1, n_neighbors=100, sigma=1.5).fit_transform(X)[:, 0]
    panels[2].scatter(*X.T, c=y, s=8)
    panels[2].set(title="n_neighbors=100, sigma=1.5", aspect="equal", **NO_TICKS)


FIGURES = {
    draw.__name__: draw
    for draw in (trees, forests, adaboost, boosting, linear, mixture, kmeans, pca, eigenmaps)
}


@mpl.rc_context(STYLE)
def save(name: str, folder: Path) -> None:
    figure, pixels = Figure(figsize=(10, 3.1), dpi=110, layout="constrained"), io.BytesIO()
    FIGURES[name](figure.subplots(1, 3))
    figure.savefig(pixels)
    palette = Image.open(pixels).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    palette.save(folder / f"{name}.png", optimize=True)  # a third of the size in full colour


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=FIGURES, help=", ".join(FIGURES))
    for each in parser.parse_args().names:
        save(each, Path(__file__).parent)
