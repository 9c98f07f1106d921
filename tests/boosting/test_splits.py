import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hornbeam.data.schema import infer_schema
from hornbeam.data.statistics import PRIOR_ROWS, fit_count, fit_statistic
from hornbeam.data.table import as_table
from hornbeam.validation.splits import Splitter

RNG = np.random.default_rng(0)
GROUPS, TIMES = RNG.integers(0, 60, 500), RNG.integers(0, 90, 500)


def test_folds_cover_each_row_once_and_each_class_evenly_but_keep_a_lone_row():
    classes = np.repeat([0, 1, 2], [449, 50, 1])
    folds = Splitter(500, 0, classes).folds(5, 5)
    assert_array_equal(np.sum(folds, axis=0), classes < 2)
    assert [each[classes == 1].sum() for each in folds] == [10] * 5


@pytest.mark.parametrize("times", [None, TIMES, TIMES // 45])
def test_no_split_parts_a_group(times):
    splitter = Splitter(500, 0, groups=GROUPS, times=times)
    for labels in *splitter.folds(5, 5), splitter.hold_out(0.1), splitter.parts(5):
        assert len(np.unique(labels)) > 1
        assert pd.Series(labels).groupby(GROUPS).nunique().max() == 1


def test_no_split_looks_ahead():
    splitter = Splitter(500, 0, times=TIMES)
    for labels in *splitter.folds(5, 5), splitter.hold_out(0.1), splitter.parts(5):
        spans = pd.Series(TIMES).groupby(labels).agg(["min", "max"]).to_numpy()
        assert len(spans) > 1
        assert (spans[1:, 0] > spans[:-1, 1]).all()


@pytest.mark.parametrize("sizes", [(1, 99), (99, 1), (50, 50)])
@pytest.mark.parametrize("kind", ["groups", "times"])
def test_two_groups_or_times_are_enough(kind, sizes):
    splitter = Splitter(100, 0, **{kind: np.repeat([0, 1], sizes)})
    for held_out in splitter.folds(5, 5)[0], splitter.hold_out(0.1):
        assert 0 < held_out.sum() < 100


@pytest.mark.parametrize("is_ordered", [False, True])
def test_statistics_match_sums_over_the_rows_that_each_may_see(is_ordered):
    table = as_table(pd.DataFrame({"shop": GROUPS.astype(str)}))
    schema, folds = infer_schema(table), TIMES // 10
    matrix, y = schema.encode(table), np.random.default_rng(1).normal(size=500)
    derivatives = np.c_[y.mean() - y, np.ones(500)]
    values = fit_statistic(schema, matrix, 0, derivatives, folds, is_ordered)[1]
    is_same = GROUPS[:, None] == GROUPS
    sees = is_same & (folds[:, None] > folds if is_ordered else folds[:, None] != folds)
    assert_allclose(values, sees @ (y - y.mean()) / (sees.sum(axis=1) + PRIOR_ROWS), atol=1e-12)

    is_counted = folds > 1
    others = is_same & is_counted & ~np.eye(500, dtype=bool)
    assert_array_equal(fit_count(schema, matrix, 0, is_counted)[1], others.sum(axis=1))
