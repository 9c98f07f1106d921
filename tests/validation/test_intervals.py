import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hornbeam
from hornbeam import (
    AdaBoostRegressor,
    DecisionTreeRegressor,
    ExtraTreesRegressor,
    GradientBoostingRegressor,
    InputError,
    RandomForestRegressor,
)

SELF_CALIBRATING = [GradientBoostingRegressor, RandomForestRegressor]
OTHERS = [
    lambda: GradientBoostingRegressor(n_estimators=20),
    lambda: DecisionTreeRegressor(max_depth=4),
    lambda: ExtraTreesRegressor(10),
    lambda: AdaBoostRegressor(n_estimators=10),
]


def noisy_where_positive(n_rows, seed, noise=5.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    return X, 2 * X[:, 0] + np.where(X[:, 1] > 0, noise, 1) * rng.normal(size=n_rows)


def covered(bounds, y):
    return (bounds[:, 0] <= y) & (y <= bounds[:, 1])


def widths(bounds):
    return bounds[:, 1] - bounds[:, 0]


def constant_model(X):
    """It predicts 0, so that the errors are the targets."""
    return DecisionTreeRegressor().fit(X, np.zeros(X.shape[0]))


@pytest.mark.parametrize("kind", SELF_CALIBRATING)
def test_intervals_cover_new_rows_and_follow_the_noise(kind):
    model, (X, y) = kind().fit(*noisy_where_positive(5000, 0)), noisy_where_positive(20_000, 1)
    errors, is_noisy = np.abs(y - model.predict(X)), X[:, 1] > 0
    for coverage in 0.8, 0.9:
        bounds = model.predict_interval(X, coverage)
        assert covered(bounds, y).mean() == pytest.approx(coverage, abs=0.02)
        assert widths(bounds).mean() < 2 * np.quantile(errors, coverage)
        assert widths(bounds)[is_noisy].mean() > 2 * widths(bounds)[~is_noisy].mean()


@pytest.mark.parametrize("make", OTHERS)
def test_other_models_ask_to_be_calibrated(make):
    model, (X, y) = make().fit(*noisy_where_positive(500, 0)), noisy_where_positive(20_000, 1)
    with pytest.raises(InputError, match=r"calibrate\(X, y\)"):
        model.predict_interval(X)
    model.calibrate(*noisy_where_positive(4000, 2))
    assert covered(model.predict_interval(X), y).mean() == pytest.approx(0.9, abs=0.02)
    with pytest.raises(InputError, match="calibrate"):
        model.fit(X[:100], y[:100]).predict_interval(X)


def test_coverage_holds_on_average_for_few_calibration_rows():
    rng, X = np.random.default_rng(0), np.zeros((19, 1))
    model, new = constant_model(X), rng.standard_t(2, 2000)
    shares = [
        covered(model.calibrate(X, rng.standard_t(2, 19)).predict_interval(X[:1]), new).mean()
        for _ in range(400)
    ]
    assert np.mean(shares) == pytest.approx(0.9, abs=0.01)
    with pytest.raises(InputError, match=r"too few rows.*0\.95"):
        model.predict_interval(X, 0.99)


def test_even_noise_gives_the_plain_conformal_width():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(999, 5)), rng.normal(size=999)
    bounds = constant_model(X).calibrate(X, y).predict_interval(X, 0.9)
    assert_allclose(bounds[:, 1], np.sort(np.abs(y))[899], rtol=0.03)


@pytest.mark.parametrize("form", ["level", "gap", "sparse"])
def test_noise_is_found_in_any_kind_of_column(form):
    rng = np.random.default_rng(0)
    is_noisy = rng.random(3000) < 0.3
    X = {
        "level": pd.DataFrame({"shop": np.where(is_noisy, "m", rng.choice(list("abxyz"), 3000))}),
        "gap": np.where(is_noisy, np.nan, rng.normal(size=3000))[:, None],
        "sparse": sparse.hstack([sparse.eye_array(3000), sparse.csr_array(is_noisy[:, None])]),
    }[form]
    y = rng.normal(size=3000) * np.where(is_noisy, 10, 1)
    found = widths(constant_model(X).calibrate(X, y).predict_interval(X))
    assert found[is_noisy].mean() > 3 * found[~is_noisy].mean()


def test_intervals_nest_and_move_with_the_target():
    X, y = noisy_where_positive(2000, 0)
    model = constant_model(X).calibrate(X, y)
    narrow, wide = model.predict_interval(X, 0.5), model.predict_interval(X, 0.95)
    assert (wide[:, 0] < narrow[:, 0]).all()
    assert (narrow[:, 1] < wide[:, 1]).all()
    assert_allclose(model.calibrate(X, y * 1e-8).predict_interval(X, 0.5), narrow * 1e-8)


def test_counts_get_whole_bounds_that_are_not_negative():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 2))
    y = rng.poisson(np.exp(X[:, 0]))
    model = RandomForestRegressor(50, min_samples_leaf=10).fit(X[:3000], y[:3000])
    bounds, predicted = model.predict_interval(X[3000:]), model.predict(X[3000:])
    assert bounds.min() == 0
    assert ((bounds % 1 == 0) | (bounds == predicted[:, None])).all()
    assert covered(bounds, predicted).all()
    assert covered(bounds, y[3000:]).mean() == pytest.approx(0.9, abs=0.02)


def test_a_perfect_model_has_no_width():
    X = np.arange(100.0)[:, None]
    assert not constant_model(X).calibrate(X, np.zeros(100)).predict_interval(X).any()


def test_light_rows_do_not_set_the_width():
    rng = np.random.default_rng(0)
    X, is_light = np.zeros((2000, 1)), np.arange(2000) % 2 == 0
    y = rng.normal(size=2000) * np.where(is_light, 100, 1)
    model = constant_model(X).calibrate(X, y, np.where(is_light, 1e-6, 1))
    assert model.predict_interval(X)[0, 1] == pytest.approx(1.645, rel=0.1)


@pytest.mark.parametrize("kind", SELF_CALIBRATING)
def test_groups_make_intervals_hold_for_new_groups(kind):
    def customers(n_customers, seed):
        rng = np.random.default_rng(seed)
        groups = rng.permutation(5 * n_customers) // 5
        y = rng.normal(size=n_customers)[groups] + 0.05 * rng.normal(size=len(groups))
        return rng.normal(size=(n_customers, 3))[groups], y, groups

    (X, y, groups), (new_X, new_y, _) = customers(1000, 0), customers(2000, 1)
    bounds = kind().fit(X, y, groups=groups).predict_interval(new_X)
    assert covered(bounds, new_y).mean() == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("kind", SELF_CALIBRATING)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_table_stacked_on_itself_does_not_narrow_the_intervals(kind, form):
    (X, y), (new_X, new_y) = noisy_where_positive(1000, 0), noisy_where_positive(5000, 1)
    model = kind().fit(form(np.tile(X, (3, 1))), np.tile(y, 3))
    assert covered(model.predict_interval(new_X), new_y).mean() == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("kind", SELF_CALIBRATING)
def test_rows_that_recur_as_they_did_in_training_are_covered_as_asked(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 4))
    y, rows = X[:, 0] + rng.normal(size=len(X)), rng.integers(len(X), size=2500)
    bounds = kind().fit(X[rows], y[rows]).predict_interval(X, 0.8)
    assert covered(bounds, y).mean() == pytest.approx(0.8, abs=0.035)


def test_offsets_move_the_interval():
    X, y = noisy_where_positive(2000, 0)
    offset = 100 * X[:, 3]
    model = GradientBoostingRegressor().fit(X, y + offset, offset=offset)
    assert covered(model.predict_interval(X, offset=offset), y + offset).mean() > 0.85
    assert widths(model.predict_interval(X, offset=offset)).mean() < 15


@pytest.mark.parametrize("kind", SELF_CALIBRATING)
def test_files_and_pickles_keep_the_intervals_and_no_training_row(kind, tmp_path):
    X, y = noisy_where_positive(600, 0)
    X[:, 3], rows = X[:, 3] + 1000, X.copy()
    model, cells = kind().fit(X, y), X[:, 3].copy()
    X[:] = 0  # the intervals are worked out later, from a copy
    pickled = pickle.dumps(model)
    model.save(tmp_path / "model")
    expected = model.predict_interval(rows)
    assert widths(expected).std() > 1
    assert_array_equal(pickle.loads(pickled).predict_interval(rows), expected)
    assert_array_equal(hornbeam.load(tmp_path / "model").predict_interval(rows), expected)
    assert sum(cell.tobytes() in pickled for cell in cells) < 60


@pytest.mark.parametrize("coverage", [0, 1, 90, -0.5, float("nan"), "0.9", None])
def test_a_bad_coverage_is_named(coverage):
    X, y = noisy_where_positive(100, 0)
    with pytest.raises(InputError, match="coverage must lie between 0 and 1"):
        constant_model(X).calibrate(X, y).predict_interval(X, coverage)
