import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from samples import classes_of, classifier, finish, numbers, regressor, same_trees, start_python
from sklearn.model_selection import GridSearchCV

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


def _fit(n_jobs=2):
    return regressor(n_jobs=n_jobs).fit(*numbers(5000))


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_fits_the_same_model(any_thread_count):
    expected = _fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert same_trees(pool.apply_async(_fit).get(timeout=120), expected)


def test_fits_from_several_threads_with_far_more_threads_than_cores(any_thread_count):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(_fit, [1, 2, 16, 16, 3, 2])
    assert all(same_trees(first, other) for other in others)


def test_a_grid_search_in_processes():
    X, y = numbers()
    grid = {"max_leaf_nodes": [2, 8]}
    searches = [
        GridSearchCV(classifier(), grid, n_jobs=n, cv=2).fit(X, classes_of(y, 3)) for n in (1, -1)
    ]
    assert_array_equal(*(each.cv_results_["mean_test_score"] for each in searches))


@posix_only
@pytest.mark.parametrize("n_classes", [2, 9])
def test_ctrl_c_ends_a_long_fit_and_its_threads(n_classes):
    process = start_python(f"""
import signal, threading, numpy as np, hornbeam
X = np.random.default_rng(0).random((100_000, 10))
y = np.arange(len(X)) % {n_classes}
model = hornbeam.GradientBoostingClassifier(n_estimators=2).fit(X, y)
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.5)
try:
    model.set_params(n_estimators=10**9).fit(X, y)
except KeyboardInterrupt:
    print(threading.active_count(), model.n_estimators_)
""")
    assert finish(process, timeout=120)[0] == "1 2"


def test_importing_the_package_or_asking_for_help_loads_nothing_heavy():
    code = "import sys, hornbeam.cli; print({'numpy', 'numba', 'sklearn'} & set(sys.modules))"
    assert finish(start_python(code))[0] == "set()"
