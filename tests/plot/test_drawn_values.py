"""What each plot draws, against values that are worked out some other way."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import classes_of, classifier, mixed, numbers, regressor
from sklearn import metrics

import hornbeam
from hornbeam import plot


def _texts(ax):
    return [each.get_text() for each in ax.texts]


def _legend(ax):
    return [each.get_text() for each in ax.get_legend().get_texts()]


def _bars(ax):
    """By name."""
    return dict(zip(_texts(ax)[::2], (bar.get_width() for bar in ax.patches), strict=True))


@pytest.fixture(scope="module")
def two_classes():
    X, y = numbers(3000)
    labels = np.where(y + np.random.default_rng(1).normal(0, 2, 3000) > 1.5, "yes", "no")
    return classifier().fit(X[:1000], labels[:1000]), X[1000:], labels[1000:]


@pytest.fixture(scope="module")
def quantity():
    X, y = mixed(1500, n_shops=10)
    return regressor().fit(X[:900], y[:900]), X[900:], y[900:]


@pytest.mark.parametrize(("label", "column"), [(None, 1), ("no", 0)])
def test_curves_enclose_the_areas_that_they_state(two_classes, label, column):
    model, X, y = two_classes
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    given = y == model.classes_[column], model.predict_proba(X)[:, column]
    ax = plot.roc(model, X, y, weights, label=label)
    area = metrics.roc_auc_score(*given, sample_weight=weights)
    assert np.trapezoid(*ax.lines[-1].get_data()[::-1]) == pytest.approx(area, abs=1e-3)
    assert _legend(ax) == [f"{model.classes_[column]}: AUC {area:.3f}"]

    curve, guess = plot.precision_recall(model, X, y, weights, label=label).lines
    mean = metrics.average_precision_score(*given, sample_weight=weights)
    assert -np.trapezoid(*curve.get_data()[::-1]) == pytest.approx(mean, abs=0.01)
    assert_allclose(guess.get_ydata(), np.average(given[0], weights=weights))


def test_calibration_is_on_the_diagonal_only_for_true_probabilities(two_classes):
    model, X, _ = two_classes
    chances, draws = model.predict_proba(X)[:, 1], np.random.default_rng(0).random(len(X))
    for truth, is_true in (chances, True), (chances**3, False):
        ax = plot.calibration(model, X, np.where(draws < truth, "yes", "no"))
        n_covered = sum(
            low <= said <= high for (said, low), (_, high) in ax.collections[0].get_segments()
        )
        assert n_covered >= 8 if is_true else n_covered <= 2


def test_confusions_and_mistakes_agree_with_scikit_learn():
    X, y = numbers()
    y = np.array(["a", "b", "c"])[classes_of(y, 3)]
    model, X, y = classifier(n_estimators=3).fit(X[:200], y[:200]), X[200:], y[200:]
    counts = metrics.confusion_matrix(y, model.predict(X))
    shares = plot.confusion(model, X, y).collections[0].get_array()
    assert_allclose(shares, counts / counts.sum(axis=1, keepdims=True))
    n_wrong = counts.sum() - counts.trace()
    assert _bars(plot.mistakes(model, X, y))["a taken for b"] == pytest.approx(
        counts[0, 1] / n_wrong
    )


def test_errors_are_true_less_predicted(quantity):
    model, X, y = quantity
    predicted = model.predict(X)
    for draw, up in (plot.predicted, y), (plot.residuals, y - predicted):
        dots = np.asarray(draw(model, X, y).collections[0].get_offsets())
        assert_allclose(sorted(dots.tolist()), sorted(zip(predicted, up, strict=True)))
    shares, edges, _ = plot.error_sizes(model, X, y + 5).patches[0].get_data()
    assert shares @ (edges[1:] + edges[:-1]) / 2 == pytest.approx(
        5 + (y - predicted).mean(), abs=0.05
    )


def test_one_wild_row_does_not_squash_the_rest_and_is_owned_up_to(quantity):
    model, X, y = quantity
    ax = plot.residuals(model, X, np.append(y[:-1], 1e9))
    assert ax.get_ylim()[1] < 10
    assert _texts(ax) == ["1 more off the scale"]


def test_importance_ranks_the_signal_above_the_noise():
    X, y = numbers()
    model = regressor().fit(X[:300], y[:300])
    rises = _bars(plot.importance(model, X[300:], y[300:]))
    assert (next(iter(rises)), list(rises)[-1]) == ("x0", "x3")
    assert _bars(plot.importance(model, top=1)) == {"x0": model.feature_importances_[0]}


def test_an_effect_is_the_mean_prediction_at_each_value(quantity):
    model, X, _ = quantity
    values, means = plot.effect(model, X, "count").lines[0].get_data()
    assert_allclose(means, [model.predict(X.assign(count=each)).mean() for each in values])
    bars = _bars(plot.effect(model, X, "flag"))
    step = model.predict(X.assign(flag=True)).mean() - model.predict(X.assign(flag=False)).mean()
    assert bars["True"] - bars["False"] == pytest.approx(step)
    assert plot.effect(model, X, "day").lines[0].get_xdata().dtype.kind == "M"
    assert _legend(plot.effect(model, X, "size")) == ["where it is missing"]


@pytest.mark.parametrize("narrow", [False, True])
def test_a_box_of_the_tree_has_the_mean_of_all_the_rows_under_it(narrow):
    X = pd.DataFrame({"age": [1, 2, 3, 4, 5]})
    model = hornbeam.DecisionTreeRegressor().fit(X, [1, 2, 50, 52, 72])
    assert _texts(plot.tree(model, max_depth=1, narrow=narrow)) == [
        *("All rows", "35.4", "5 rows"),
        *("age <= 2.5", "1.5", "2 rows …"),
        *("age > 2.5", "58", "3 rows …"),
    ]


def test_learning_curves_are_the_models_own():
    X, y = numbers()
    booster = regressor().fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:])
    training, held_out = plot.learning_curve(booster).lines
    assert_allclose(training.get_ydata(), booster.train_score_)
    assert_allclose(held_out.get_ydata(), booster.validation_loss_)

    forest = hornbeam.RandomForestRegressor(40, oob_score=True).fit(X, y)
    curve, floor = plot.variance_floor(forest).lines
    errors = np.mean((forest.oob_prediction_ - y) ** 2)
    assert curve.get_ydata()[-1] == pytest.approx(errors)
    assert 0.7 * errors < floor.get_ydata()[0] < errors


def test_coefficients_are_scaled_by_their_columns_spread():
    X, y = numbers()
    X = X * [1000, 1, 0.001, 1]
    model = hornbeam.Ridge().fit(X, y)
    bars = _bars(plot.coefficients(model))
    assert_allclose([bars[f"x{at}"] for at in range(4)], model.coef_ * X.std(axis=0))
    assert next(iter(bars)) == "x0"

    model = hornbeam.LogisticRegression().fit(X, y > 0)
    toward, against = (_bars(plot.coefficients(model, label=each))["x0"] for each in (None, False))
    assert toward == -against == pytest.approx(model.coef_[0, 0] * X[:, 0].std())


def test_expert_load_is_the_routers():
    X, y = numbers(200)
    model = hornbeam.MixtureOfExpertsRegressor(n_experts=4, max_iter=3).fit(X, y)
    chosen = (model.route(X) > 0).sum(axis=0)
    heights = [bar.get_height() for bar in plot.expert_load(model).patches]
    assert_allclose(heights, chosen / chosen.sum(), atol=0.05)


def test_comparison_orders_models_by_their_loss(quantity):
    model, X, y = quantity
    stump = regressor(n_estimators=1).fit(X, y)
    bars = _bars(plot.comparison({"stump": stump, "booster": model}, X, y))
    assert list(bars) == ["booster", "stump", "constant guess"]
    expected = [metrics.root_mean_squared_error(y, each.predict(X)) for each in (model, stump)]
    assert_allclose(list(bars.values()), [*expected, y.std()])


def test_clusters_and_components():
    rng, kind = np.random.default_rng(0), np.repeat([0, 1, 2], 60)
    X = pd.DataFrame(rng.normal(size=(180, 3)) + 9 * np.eye(3)[kind], columns=["a", "b", "c"])
    model = hornbeam.KMeans("auto").fit(X)
    left = model.inertia_ / ((X - X.mean()) ** 2).sum().sum()
    assert_allclose(plot.inertia(model).lines[-1].get_xydata(), [[3, left]])
    assert sorted(_texts(plot.clusters(model, X))) == ["0", "1", "2"]
    profile = _bars(plot.cluster_profile(model, X, model.labels_[0]))
    assert profile["a"] == pytest.approx((X["a"][:60].mean() - X["a"].mean()) / X["a"].std(ddof=0))

    assert _bars(plot.cluster_profile(model, X.to_numpy(), model.labels_[0])) == profile

    pca = hornbeam.PCA(2).fit(X)
    ax = plot.embedding(pca, X, color=pd.Series(list("xyz"))[kind])
    assert _legend(ax) == ["x", "y", "z"]
    dots, colours = ax.collections[0].get_offsets(), ax.collections[0].get_facecolors()
    rows = [np.abs(pca.transform(X) - dot).sum(axis=1).argmin() for dot in dots]
    assert len(set(zip(kind[rows], map(tuple, colours), strict=True))) == 3
    assert _bars(plot.loadings(pca, 1)) == dict(zip("abc", pca.components_[1], strict=True))
    heights = [bar.get_height() for bar in plot.explained_variance(pca).patches]
    assert_allclose(heights, pca.explained_variance_ratio_)
