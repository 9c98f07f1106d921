"""Ids, leaks and copies are found, and what only resembles them is left alone."""

import numpy as np
import pandas as pd
import pytest

from hornbeam.data.kinds import Kind
from hornbeam.data.table import as_table
from hornbeam.validation.problem import Question, pose
from hornbeam.validation.ranked import Ranked

SIZES = [200, 3000]


def posed(frame, y, is_class=False, **more):
    classes, values = np.unique(y, return_inverse=True) if is_class else (None, y)
    table = as_table(pd.DataFrame(frame))
    return pose(Question("t", table, "y", np.asarray(values, float), classes, **more))


def signal(rng, n):
    frame = {"a": rng.normal(size=n), "b": rng.normal(size=n)}
    return frame, frame["a"] + rng.normal(size=n)


def flagged(flags):
    return [each.column for each in flags]


IDS = {
    "from 1": lambda rng, n: np.arange(n) + 1,
    "as floats": lambda rng, n: np.arange(n) + 1001.0,
    "backward": lambda rng, n: 5000 - np.arange(n),
    "in tens": lambda rng, n: 70 + 10 * np.arange(n),
    "with rows deleted": lambda rng, n: np.sort(rng.choice(2 * n, n, replace=False)),
    "in two series": lambda rng, n: np.arange(n) + 9 * 10**5 * (np.arange(n) > n / 2),
    "shuffled": lambda rng, n: rng.permutation(n) + 100,
    "past a float's digits": lambda rng, n: 2**60 + np.arange(n),
    "the whole range of 64 bits": lambda rng, n: np.arange(-n // 2, n // 2) * (2**64 // n),
    "long and random": lambda rng, n: rng.integers(10**9, 10**10, n),
    "text": lambda rng, n: [f"C-{each:05}" for each in range(n)],
    "hashes": lambda rng, n: [rng.bytes(8).hex() for _ in range(n)],
}


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("is_class", [False, True])
@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("kind", IDS)
def test_an_id_is_left_out_under_any_name(kind, is_sorted, is_class, n):
    rng = np.random.default_rng(0)
    frame, y = signal(rng, n)
    y = np.sort(y) if is_sorted else y
    problem = posed(frame | {"foo": IDS[kind](rng, n)}, y > 0 if is_class else y, is_class)
    assert flagged(problem.subject.audit.left_out) == ["foo"]
    assert problem.subject.table.names == ["a", "b"]


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("is_class", [False, True])
def test_an_id_with_wide_gaps_that_follows_the_target_is_left_out(is_class, is_shuffled):
    rng = np.random.default_rng(0)
    frame, y = signal(rng, 1000)
    frame["foo"], y = np.cumsum(rng.integers(1, 40, 1000)), np.sort(y)
    rows = rng.permutation(1000) if is_shuffled else np.arange(1000)
    problem = posed(pd.DataFrame(frame).iloc[rows], (y > 0 if is_class else y)[rows], is_class)
    assert flagged(problem.subject.audit.left_out) == ["foo"]


MEASUREMENTS = {
    "fractions": lambda rng, n: rng.normal(size=n),
    "an even grid": lambda rng, n: rng.permutation(np.linspace(0, 1, n)),
    "whole and skewed": lambda rng, n: rng.lognormal(13, 0.5, n).round(),
    "whole and flat": lambda rng, n: rng.integers(10**5, 10**7, n),
    "whole and never equal": lambda rng, n: rng.choice(100 * n, n, replace=False),
}


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("is_class", [False, True])
@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("kind", MEASUREMENTS)
def test_a_distinct_or_sorted_measurement_stays(kind, is_sorted, is_class, n):
    rng = np.random.default_rng(0)
    frame, y = signal(rng, n)
    foo = MEASUREMENTS[kind](rng, n)
    foo = np.sort(foo) if is_sorted else foo
    y += foo / foo.std() - foo.mean() / foo.std()
    audit = posed(frame | {"foo": foo}, y > 0 if is_class else y, is_class).subject.audit
    assert not audit.left_out
    assert not audit.leaks


def test_years_a_lone_input_and_trusted_columns_stay():
    frame, y = signal(np.random.default_rng(0), 70)
    steps = np.arange(1950, 2020)
    assert not posed(frame | {"Year": steps}, y).subject.audit.left_out
    assert not posed({"x": steps}, y).subject.audit.left_out
    assert not posed(frame | {"id": steps}, y, trusted=["id"]).subject.audit.left_out


def test_an_id_is_found_though_rows_were_exported_twice():
    frame, y = signal(np.random.default_rng(0), 300)
    rows = np.r_[0:300, 0:200]
    frame = pd.DataFrame(frame | {"foo": np.arange(300)}).iloc[rows]
    audit = posed(frame, y[rows]).subject.audit
    assert flagged(audit.left_out) == ["foo"]
    assert audit.duplicates == 200


def test_an_id_with_many_rows_each_is_a_column_and_a_reason_to_group():
    frame, y = signal(np.random.default_rng(0), 2000)
    ids = {"store_id": np.arange(2000) % 40, "visitor_id": np.arange(2000) // 4}
    audit = posed(frame | ids, y).subject.audit
    assert flagged(audit.left_out) == ["visitor_id"]
    assert "--group" in audit.advice[0]
    assert "'Patient'" in posed(frame | {"Patient": ids["visitor_id"]}, y).subject.audit.advice[0]
    assert not posed(frame | {"patient_age": ids["store_id"]}, y).subject.audit.advice


def _gapped(rng, values, share):
    return np.where(rng.random(len(values)) < share, np.nan, values)


def _flipped(rng, classes, share):
    return np.where(rng.random(len(classes)) < share, (classes + 1) % (classes.max() + 1), classes)


NUMBER_LEAKS = {
    "copy": lambda rng, y: y,
    "rescaled": lambda rng, y: 1e9 - 1.8 * y,
    "logarithm": lambda rng, y: np.log(y - y.min() + 1),
    "rounded": lambda rng, y: (y / y.std()).round(1),
    "noisy": lambda rng, y: y + rng.normal(size=len(y)) * 0.05 * y.std(),
    "noisy in proportion": lambda rng, y: y * rng.normal(1, 0.03, len(y)),
    "with gaps": lambda rng, y: _gapped(rng, y, 0.6),
    "with slips": lambda rng, y: np.where(rng.random(len(y)) < 0.04, rng.permutation(y), y),
    "bands": lambda rng, y: pd.qcut(y, 4, labels=list("dbca")),
    "above the median": lambda rng, y: y > np.median(y),
}


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("is_skewed", [False, True])
@pytest.mark.parametrize("kind", NUMBER_LEAKS)
def test_a_leak_of_a_number_is_named(kind, is_skewed, n):
    rng = np.random.default_rng(0)
    frame, y = signal(rng, n)
    y = np.exp(y / 2) if is_skewed else y
    assert flagged(posed(frame | {"foo": NUMBER_LEAKS[kind](rng, y)}, y).subject.audit.leaks) == [
        "foo"
    ]


CLASS_LEAKS = {
    "copy": lambda rng, y: y,
    "other words": lambda rng, y: np.array(list("zqa"))[y],
    "other numbers": lambda rng, y: np.array([7.5, -1, 3])[y],
    "finer words": lambda rng, y: [f"{each}{rng.integers(4)}x" for each in y],
    "noisy": lambda rng, y: y + rng.normal(size=len(y)) * 0.1,
    "with slips": lambda rng, y: _flipped(rng, y, 0.02),
    "with gaps": lambda rng, y: _gapped(rng, y, 0.3),
    "zero for one class": lambda rng, y: y * rng.uniform(1, 1.5, len(y)),
    "empty for one class": lambda rng, y: np.where(y, y + rng.random(len(y)), np.nan),
}


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("cuts", [[0], [1.8], [-0.6, 0.6]])
@pytest.mark.parametrize("kind", CLASS_LEAKS)
def test_a_leak_of_a_class_is_named(kind, cuts, n):
    rng = np.random.default_rng(0)
    frame, y = signal(rng, n)
    y = np.digitize(y, cuts)
    audit = posed(frame | {"foo": CLASS_LEAKS[kind](rng, y)}, y, is_class=True).subject.audit
    assert flagged(audit.leaks) == ["foo"]


def test_a_leak_of_a_rare_class_is_found_in_a_large_table():
    rng, y = np.random.default_rng(0), np.arange(200_000) < 20
    frame = {"a": rng.normal(size=len(y)), "refund": y * rng.uniform(1, 2, len(y))}
    assert flagged(posed(frame, y, is_class=True).subject.audit.leaks) == ["refund"]


def test_two_columns_that_add_up_to_the_target_are_named():
    rng = np.random.default_rng(0)
    casual, members = rng.poisson(30, (2, 500))
    frame = signal(rng, 500)[0] | {"casual": casual, "members": members}
    assert set(flagged(posed(frame, casual + members).subject.audit.leaks)) == {"casual", "members"}


def _outlier(rng, y):
    y[0] = 1e6
    return np.append(1e6, rng.normal(size=len(y) - 1))


def _mostly_zero(rng, y):
    y[rng.random(len(y)) < 0.95] = 0
    return np.where(rng.random(len(y)) < 0.95, 0, 1.5)


STRONG = {
    "explains 95%": (False, lambda rng, y: y + rng.normal(size=len(y)) * 0.23 * y.std()),
    "shares an outlier": (False, _outlier),
    "shares its zeros": (False, _mostly_zero),
    "a customer's, as is the class": (True, lambda rng, y: _per_customer(rng, y)),
    "right in 93%": (True, lambda rng, y: (y > 0) * 3 + rng.normal(size=len(y))),
    "a flag that is right in 85%": (True, lambda rng, y: _flipped(rng, 1 * (y > 0), 0.15)),
}


def _per_customer(rng, y):
    customers = np.arange(len(y)) // 4
    y[:] = y[customers]
    return rng.normal(size=len(y))[customers]


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("kind", STRONG)
def test_an_honest_column_is_no_leak(kind, n):
    rng = np.random.default_rng(0)
    (frame, y), (is_class, make) = signal(rng, n), STRONG[kind]
    frame["foo"] = make(rng, y)
    assert not posed(frame, y > 0 if is_class else y, is_class).subject.audit.leaks


@pytest.mark.parametrize(("n", "n_positive"), [(20, 10), (30, 5), (1000, 2), (5000, 10)])
def test_chance_makes_no_leak_among_many_columns(n, n_positive):
    rng = np.random.default_rng(0)
    frame = {f"n{each}": rng.normal(size=n) for each in range(100)}
    frame |= {f"f{each}": rng.random(n) < n_positive / n for each in range(100)}
    assert not posed(frame, np.arange(n) < n_positive, is_class=True).subject.audit.leaks


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_the_classic_tables_raise_no_alarm(name):
    from sklearn import datasets

    frame, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    audit = posed(frame, y, is_class=name != "diabetes").subject.audit
    assert not audit.left_out
    assert not audit.leaks


def _levels(rng, n, *sizes):
    return {f"c{at}": rng.integers(size, size=n).astype(str) for at, size in enumerate(sizes)}


ORIGINALS = {
    "measurements": lambda rng, n: signal(rng, n)[0],
    "one measurement": lambda rng, n: {"a": rng.normal(size=n)},
    "small whole numbers": lambda rng, n: {f"n{at}": rng.integers(9, size=n) for at in range(8)},
    "many categories": lambda rng, n: _levels(rng, n, 5, 5, 8, 8, 12, 30),
}
COPYING = {
    "twice": lambda rng, n: np.tile(np.arange(n), 2),
    "a third": lambda rng, n: np.r_[0:n, 0 : n // 3],
    "resampled": lambda rng, n: rng.integers(n, size=4 * n),
    "a few, many times": lambda rng, n: np.r_[0:n, np.arange(n) % 10],
}


@pytest.mark.parametrize("is_class", [False, True])
@pytest.mark.parametrize("copying", COPYING)
@pytest.mark.parametrize("kind", ORIGINALS)
def test_no_split_parts_a_row_from_its_copy(kind, copying, is_class):
    rng = np.random.default_rng(0)
    frame, y = pd.DataFrame(ORIGINALS[kind](rng, 400)), rng.normal(size=400)
    origins = COPYING[copying](rng, 400)
    problem = posed(frame.iloc[origins], (y > 0 if is_class else y)[origins], is_class)
    assert problem.subject.audit.duplicates >= len(origins) - len(set(origins))
    for train, test in problem.plan.splits:
        assert not set(origins[train]) & set(origins[test])


def test_a_copy_may_spell_zero_or_a_gap_with_another_sign():
    frame, y = signal(np.random.default_rng(0), 100)
    frame["a"][:2], frame["b"][:2], y[:2] = [0.0, -0.0], [np.nan, -np.nan], 1.5
    assert posed(frame, y).subject.audit.duplicates == 1


@pytest.mark.parametrize("n_groups", [3, 300])
def test_copies_in_different_groups_do_not_meet_across_a_split(n_groups):
    rng, origins = np.random.default_rng(0), np.r_[0:600, 0:30]
    (frame, y), groups = signal(rng, 600), rng.integers(n_groups, size=630)
    labels = Ranked("site", Kind.NUMBER, groups)
    splits = posed(pd.DataFrame(frame).iloc[origins], y[origins], groups=labels).plan.splits
    assert sum(len(test) for _, test in splits) == 630
    for train, test in splits:
        assert not set(origins[train]) & set(origins[test])
        assert not set(groups[train]) & set(groups[test])


def _products(rng, n):
    product = rng.integers(100, size=n)
    return {"product": product.astype(str), "price": rng.random(100)[product], "day": product % 7}


NATURAL = {
    "one category": lambda rng, n: _levels(rng, n, 200),
    "three categories": lambda rng, n: _levels(rng, n, 2, 3, 4),
    "nested": lambda rng, n: {f"c{step}": np.arange(n) % 24 // step for step in (1, 2, 4, 8)},
    "said four ways": lambda rng, n: {f"c{at}": (np.arange(n) + at) % 24 for at in range(4)},
    "products and their prices": _products,
}


@pytest.mark.parametrize("noise", ["classes", "counts", "numbers"])
@pytest.mark.parametrize("kind", NATURAL)
def test_rows_that_repeat_by_nature_are_no_copies(kind, noise):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(NATURAL[kind](rng, 2000))
    cells = frame.groupby(list(frame)).ngroup().to_numpy()
    chances = rng.uniform(0.1, 0.9, cells.max() + 1)[cells]
    y = {
        "classes": rng.random(2000) < chances,
        "counts": rng.poisson(5 * chances),
        "numbers": rng.normal(chances),
    }[noise]
    problem = posed(frame, y, noise == "classes")
    assert problem.splitter.groups is None
    assert not problem.subject.audit.left_out


@pytest.mark.parametrize("kind", ["one category", "three categories", "nested", "said four ways"])
def test_a_rule_over_a_few_categories_is_no_copying(kind):
    frame = pd.DataFrame(NATURAL[kind](np.random.default_rng(0), 2000))
    y = frame.groupby(list(frame)).ngroup() % 2
    problem = posed(frame, y, is_class=True)
    assert problem.splitter.groups is None
    assert not problem.subject.audit.left_out


@pytest.mark.parametrize("is_class", [False, True])
def test_a_table_of_few_categories_stacked_on_itself_is_found(is_class):
    rng = np.random.default_rng(0)
    frame, y = pd.DataFrame(_levels(rng, 600, 10, 10, 3)), rng.normal(size=600)
    origins = np.tile(np.arange(600), 3)
    problem = posed(frame.iloc[origins], (y > 0 if is_class else y)[origins], is_class)
    assert problem.subject.audit.duplicates >= 1200
