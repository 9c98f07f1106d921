import time

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock
from numpy.testing import assert_array_equal

from hornbeam.runtime.stopwatch import Stopwatch
from hornbeam.validation.splits import Splitter
from hornbeam.validation.trials import plan_trials, run_trials


def _splits(n_rows, **labels):
    return plan_trials(Splitter(n_rows, 0, **labels), "c").splits


@pytest.mark.parametrize(
    ("n_rows", "labels", "n_fits"),
    [
        (1_000, {}, 5),
        (10_000, {}, 2),
        (50_000, {}, 1),
        (50_000, {"classes": 1 * (np.arange(50_000) < 100)}, 5),
        (50_000, {"groups": np.arange(50_000) % 30}, 5),
    ],
)
def test_folds_are_added_only_while_the_evidence_is_thin(n_rows, labels, n_fits):
    splits = _splits(n_rows, **labels)
    assert len(splits) == n_fits
    held_out = np.concatenate([test for _, test in splits])
    assert len(set(held_out)) == len(held_out) == pytest.approx(n_rows * n_fits / 5, rel=0.01)
    for train, test in splits:
        assert_array_equal(np.sort(np.r_[train, test]), np.arange(n_rows))


def test_groups_stay_whole_and_a_rare_class_is_shared_among_the_folds():
    groups = np.random.default_rng(0).permutation(3000) % 500
    classes = 1 * (groups < 10)
    for train, test in _splits(3000, groups=groups, classes=classes):
        assert not set(groups[train]) & set(groups[test])
        assert classes[test].sum() == 12


@pytest.mark.parametrize(("n_rows", "n_times"), [(500, 500), (500, 3), (30_000, 40), (4, 2)])
def test_a_model_learns_from_all_earlier_rows_and_no_others(n_rows, n_times):
    times = np.random.default_rng(0).permutation(n_rows) % n_times
    splits = _splits(n_rows, times=times)
    for train, test in splits:
        assert_array_equal(train, np.flatnonzero(times < times[test].min()))
    assert times[splits[-1][1]].max() == n_times - 1


def test_rows_count_even_if_their_fold_had_one_class_to_learn():
    groups = np.arange(40) // 20
    plan = plan_trials(Splitter(40, 0, groups, groups), "c")
    predictions = run_trials(plan, 1.0 * groups, np.ones(40), 2, fit=None, predict=None)
    assert_array_equal(predictions.predicted.argmax(axis=1), 1 - groups[predictions.rows])


def test_the_stopwatch_leaves_out_the_compiler():
    start = time.perf_counter()
    with Stopwatch() as watch:
        time.sleep(0.01)
        with global_compiler_lock:
            time.sleep(0.05)
    assert 0.01 <= watch.seconds <= time.perf_counter() - start - 0.05
