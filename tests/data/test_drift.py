import numpy as np
import pandas as pd
import pytest

from hornbeam.data.drift import DriftWatch
from hornbeam.data.profile import profile_of
from hornbeam.data.schema import infer_schema
from hornbeam.data.table import as_table


def rows(rng, n_rows):
    return pd.DataFrame(
        {
            "bell": rng.normal(size=n_rows),
            "tail": rng.pareto(0.7, n_rows),
            "rare": rng.exponential(size=n_rows) * (rng.random(n_rows) < 0.01),
            "gaps": np.where(rng.random(n_rows) < 0.3, np.nan, rng.random(n_rows)),
            "flag": rng.random(n_rows) < 0.2,
            "colour": rng.choice(["red", "green", "blue"], n_rows, p=[0.6, 0.39, 0.01]),
            "shop": rng.integers(500, size=n_rows).astype(str),
            "day": pd.to_datetime(rng.integers(10**9, size=n_rows), unit="s"),
        }
    )


def drifts(old, *blocks):
    schema = infer_schema(as_table(old))
    watch = DriftWatch(schema, profile_of(schema.encode(as_table(old))))
    for block in blocks:
        watch.add(schema.encode(as_table(block)))
    return watch.drifts()


@pytest.mark.parametrize("n_old", [8, 30, 3000])
@pytest.mark.parametrize("n_new", [1, 3, 20, 100, 3000])
def test_rows_like_the_training_rows_raise_no_alarm(n_old, n_new):
    rng = np.random.default_rng([n_old, n_new])
    assert not [each for _ in range(6) for each in drifts(rows(rng, n_old), rows(rng, n_new))]


def test_later_dates_a_slight_shift_and_a_few_similar_rows_raise_none():
    rng = np.random.default_rng(0)
    old, new = rows(rng, 3000), rows(rng, 3000)
    assert not drifts(
        old, new.assign(day=new["day"] + pd.Timedelta(days=20_000), bell=new["bell"] + 0.5)
    )
    assert not drifts(old, old.sort_values("bell").head(50))


@pytest.mark.parametrize(
    ("column", "change", "n_rows", "region"),
    [
        ("bell", lambda values: values + 1.5, 300, "above"),
        ("bell", lambda values: values + 1000, 5, "above"),
        ("bell", lambda values: values * 10, 300, "above|below"),
        ("tail", lambda values: values / 100, 300, "below"),
        ("gaps", lambda values: values * np.nan, 300, "missing"),
        ("flag", lambda values: ~values, 300, "'true'"),
        ("colour", lambda values: "blue", 300, "'blue'"),
    ],
)
def test_a_far_change_is_named_however_the_rows_are_cut(column, change, n_rows, region):
    rng = np.random.default_rng(1)
    old, new = rows(rng, 3000), rows(rng, n_rows)
    new[column] = change(new[column])
    (drift,) = drifts(old, new)
    assert drift.column == column
    assert drift.region.split()[0] in region.split("|")
    assert drift.share > drift.share_in_training + 0.2
    assert drifts(old, new[:2], new[2:]) == [drift]
