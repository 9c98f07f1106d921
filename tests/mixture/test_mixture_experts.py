"""Routing, balance, stopping, and the estimators' manners."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, finish, mixed, numbers, rmse, start_python
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.metrics import adjusted_rand_score, log_loss
from sklearn.utils.estimator_checks import check_estimator

from hornbeam import MixtureOfExpertsClassifier as Classifier
from hornbeam import MixtureOfExpertsRegressor as Regressor
from hornbeam.errors import InputError
from hornbeam.mixture import descent, training


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [Regressor, Classifier])
def test_scikit_learns_checks(kind):
    forms = "dense", "sparse"
    excused = {f"check_sample_weight_equivalence_on_{each}_data": "minibatches" for each in forms}
    check_estimator(kind(max_iter=20), expected_failed_checks=excused)


@pytest.mark.parametrize("top_k", [1, 2, 5])
def test_a_row_has_top_k_experts_and_the_load_counts_them(top_k):
    X, y = mixed()
    model = Regressor(n_experts=5, top_k=top_k, max_iter=5).fit(*numbers())
    weights = model.route(numbers()[0])
    assert_array_equal(np.count_nonzero(weights, axis=1), top_k)
    assert_allclose(weights.sum(axis=1), 1)
    assert_allclose(model.expert_load_, (weights > 0).mean(axis=0) / top_k)
    assert model.fit(X, y).route(X[:7]).shape == (7, 5)


def test_parameters_are_counted():
    X, y = numbers()
    model = Regressor(expert="linear", max_iter=1).fit(X, y)
    assert (model.n_parameters_, model.n_active_parameters_) == (8 * 5 + 8 * 5, 8 * 5 + 2 * 5)
    flags = Regressor(hidden_units=[7, 3], max_iter=1).fit(X > 0, y)
    assert flags.n_active_parameters_ == 8 * 5 + 2 * (5 * 7 + 8 * 3 + 4)
    few, many = (Regressor(n_experts=n, max_iter=1).fit(X, y) for n in (8, 64))
    assert many.n_parameters_ == 8 * few.n_parameters_


@pytest.mark.parametrize(
    ("kind", "table"),
    [(Classifier, load_digits), (Classifier, load_breast_cancer), (Regressor, load_diabetes)],
)
def test_no_expert_is_idle_on_a_real_table(kind, table):
    assert kind().fit(*table(return_X_y=True)).expert_load_.min() >= 0.04


def test_without_balancing_a_few_experts_take_all():
    """One expert can learn this target, so whichever gets ahead is soon the best everywhere."""
    X = np.random.default_rng(0).normal(size=(3000, 6))
    loose = Regressor(load_balance=0).fit(X, np.sin(X[:, 0])).expert_load_
    assert (loose < 0.04).sum() >= 3
    assert np.sort(loose)[-2:].sum() > 0.6
    assert Regressor().fit(X, np.sin(X[:, 0])).expert_load_.min() > 0.08


@pytest.mark.parametrize("top_k", [1, 2])
def test_linear_experts_recover_the_pieces(top_k):
    x = np.random.default_rng(0).uniform(0, 4, (3000, 1))
    corners = [0, 2, 0.5, 1, 3]
    y = np.interp(x[:, 0], range(5), corners) + np.random.default_rng(1).normal(0, 0.05, 3000)
    model = Regressor(n_experts=4, top_k=top_k, expert="linear").fit(x, y)

    assert adjusted_rand_score(x[:, 0].astype(int), model.route(x).argmax(axis=1)) > 0.9
    starts = np.arange(4.0)[:, None]
    slopes = (model.predict(starts + 0.7) - model.predict(starts + 0.3)) / 0.4
    assert_allclose(slopes, np.diff(corners), atol=0.1)


def test_linear_experts_find_a_jump_among_other_columns():
    X = np.random.default_rng(0).normal(size=(6000, 4))
    y = np.where(X[:, 0] > 0, X @ [1, 2, -1, 0] + 3, X @ [-2, -1, 1, 1])
    model = Regressor(n_experts=2, top_k=1, expert="linear").fit(X[:3000], y[:3000])
    assert adjusted_rand_score(X[:, 0] > 0, model.route(X).argmax(axis=1)) > 0.95
    assert np.median(np.abs(model.predict(X[3000:]) - y[3000:])) < 0.05


def test_one_linear_expert_is_least_squares():
    X, y = numbers(2000)
    model = Regressor(n_experts=1, top_k=1, expert="linear", early_stopping=False).fit(X, y)
    design = np.column_stack([X, np.ones(len(X))])
    assert rmse(model.predict(X), design @ np.linalg.lstsq(design, y)[0]) < 0.03


def test_it_learns_curves_products_and_classes():
    (X, y), (X_new, y_new) = numbers(3000), numbers(seed=1)
    assert rmse(Regressor().fit(X, y).predict(X_new), y_new) < 0.33  # noise 0.2; a line leaves 1.2
    X, y = load_digits(return_X_y=True)
    model = Classifier().fit(X[::2], y[::2])
    assert log_loss(y[1::2], model.predict_proba(X[1::2])) < 0.2


@pytest.fixture
def held_out(monkeypatch):
    """The rows that the last fit held out."""
    rows, run = [], descent.Descent.run

    def spy(self, training_rows, held_out_rows, report):
        rows[:] = held_out_rows
        return run(self, training_rows, held_out_rows, report)

    monkeypatch.setattr(descent.Descent, "run", spy)
    return rows


def test_early_stopping_keeps_the_best_epoch(held_out):
    X, y = numbers(500)
    y = 100 * (y + np.random.default_rng(0).normal(0, 3, 500))
    model = Regressor().fit(X, y)
    assert len(held_out) == 50
    assert model.validation_loss_.argmin() + 1 < model.n_iter_ == len(model.loss_curve_) < 200
    assert_allclose(
        rmse(model.predict(X[held_out]), y[held_out]) ** 2, model.validation_loss_.min()
    )
    assert model.loss_curve_[-1] < model.loss_curve_[0]

    model.set_params(early_stopping=False, max_iter=3).fit(X, y)
    assert (model.n_iter_, len(model.validation_loss_), held_out) == (3, 0, [])


def test_groups_and_time_govern_the_split(held_out):
    X, y = numbers()
    labels = np.random.default_rng(0).permutation(600)
    Regressor(max_iter=1).fit(X, y, groups=labels // 20)
    assert set(np.bincount(labels[held_out] // 20)) == {0, 20}
    Regressor(max_iter=1).fit(X, y, time=labels)
    assert sorted(labels[held_out]) == list(range(540, 600))


def test_a_row_scores_the_same_bits_alone_and_anywhere_in_a_batch():
    X, y = mixed()
    X = X.drop(columns="day")
    model = Classifier(max_iter=3).fit(X, classes_of(y, 3))
    scores = model.decision_function(X)
    assert_array_equal(model.decision_function(X[::-1])[::-1], scores)
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(model.decision_function, [X[i : i + 1] for i in range(60)]))
    assert_array_equal(np.vstack(alone), scores[:60])


def test_the_model_is_the_same_on_any_threads(any_thread_count, monkeypatch):
    monkeypatch.setattr(training, "_WORK_FOR_A_THREAD", 1)
    X, y = mixed(4000)

    def fit(n_jobs, random_state=0):
        return Regressor(n_jobs=n_jobs, max_iter=3, random_state=random_state).fit(X, y).predict(X)

    with ThreadPoolExecutor(2) as pool:
        first, *others = pool.map(fit, [1, 2, 3, 16])
    assert all(np.array_equal(first, other) for other in others)
    assert not np.array_equal(first, fit(1, random_state=1))


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_a_long_fit_and_its_threads():
    process = start_python("""
import signal, threading, numpy as np, hornbeam
X = np.random.default_rng(0).random((20_000, 10))
model = hornbeam.MixtureOfExpertsRegressor(max_iter=1).fit(X, X[:, 0])
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
try:
    model.set_params(max_iter=10**9, n_iter_no_change=10**9).fit(X, X[:, 0])
except KeyboardInterrupt:
    print(threading.active_count(), model.n_iter_)
""")
    assert finish(process)[0] == "1 1"


def test_shap_values_add_up_and_intervals_need_calibrating():
    (X, y), (X_new, y_new) = numbers(), numbers(2000, seed=1)
    model = Regressor().fit(X, y)
    assert_allclose(model.shap_values(X[:3]).sum(1) + model.expected_value_, model.predict(X[:3]))
    with pytest.raises(InputError, match="calibrate"):
        model.predict_interval(X)
    lower, upper = model.calibrate(X_new[:1000], y_new[:1000]).predict_interval(X_new[1000:]).T
    assert 0.86 < np.mean((lower <= y_new[1000:]) & (y_new[1000:] <= upper)) < 0.94


def test_a_progress_bar_goes_to_standard_error(capsys):
    Regressor(max_iter=2, verbose=True).fit(*numbers())
    output, errors = capsys.readouterr()
    assert not output
    assert "Epochs" in errors
    assert "loss" in errors


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"top_k": 9}, "top_k must be at most n_experts"),
        ({"n_experts": 0}, "n_experts"),
        ({"expert": "tree"}, "'mlp' or 'linear'"),
        ({"hidden_units": []}, "hidden_units"),
        ({"hidden_units": [8, 0]}, "hidden_units"),
        ({"load_balance": -1}, "load_balance"),
        ({"learning_rate": 1e30}, "learning_rate"),
        ({"hidden_units": 60_000, "n_experts": 4000}, "GB of memory"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(InputError, match=message):
        Regressor(**parameters).fit(*numbers())
