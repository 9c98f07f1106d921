import itertools
import threading
import time

import dask
import dask.array as da
import numpy as np
import pytest
from clusters import cut, kill
from distributed import Client
from numpy.testing import assert_array_equal
from samples import classes_of, mixed, numbers, same_trees

from hornbeam import dask as spread
from hornbeam.dask import ClusterError, holders, local_cluster, streaming
from hornbeam.errors import InputError


def at_call(monkeypatch, owner, name, number, upset):
    """Call `upset` just before that call of a function. The list then has one item."""
    function, calls, done = getattr(owner, name), itertools.count(1), []

    def counted(*arguments):
        if next(calls) == number:
            done.append(upset())
        return function(*arguments)

    monkeypatch.setattr(owner, name, counted)
    return done


def test_boosting_outlives_a_worker_in_the_middle_of_a_tree(client, monkeypatch, caplog):
    X, y = mixed(2_000)
    frame = cut(X.assign(y=classes_of(y, 3)), 500, 1_000, 1_500)

    def fit():
        model = spread.GradientBoostingClassifier(n_estimators=3, subsample=0.8, max_leaf_nodes=12)
        return model.fit(frame.drop(columns="y"), frame["y"])

    calm = fit()
    done = at_call(monkeypatch, holders.Holders, "change", 45, lambda: kill(client))
    upset = fit()
    assert done
    assert "share is rebuilt" in caplog.text
    assert same_trees(calm, upset)
    assert_array_equal(calm.train_score_, upset.train_score_)


def test_a_forest_outlives_a_worker(client, monkeypatch):
    X, y = numbers(900)
    table, model = da.from_array(X, (250, 4)), spread.RandomForestRegressor(10, max_samples=500)
    calm = model.fit(table, y).predict(X)
    done = at_call(monkeypatch, streaming, "results", 4, lambda: kill(client))
    assert_array_equal(model.fit(table, y).predict(X), calm)
    assert done


@pytest.mark.parametrize("model", [spread.KMeans(4, init="random"), spread.LogisticRegression()])
def test_other_fits_outlive_their_actors(client, monkeypatch, caplog, model):
    """A broken connection is cheaper to stage than a death, and takes the same path."""
    X, y = numbers(900)
    table, look = (
        da.from_array(X, (250, 4)),
        getattr(model, "transform", None) or model.predict_proba,
    )
    model.fit(table, y > 0)
    calm = look(X)

    def break_line():
        raise ConnectionError

    at_call(monkeypatch, holders, "to_serialize", 6, break_line)
    model.fit(table, y > 0)
    assert "share is rebuilt" in caplog.text
    assert_array_equal(look(X), calm)


def test_an_actor_that_was_made_anew_is_not_trusted(client, monkeypatch, caplog):
    """As when a worker restarts at its old address. Here the calls go through the scheduler."""
    monkeypatch.setattr(client, "direct_to_workers", False)
    X, y = numbers(600)
    table, model = da.from_array(X, (200, 4)), spread.GradientBoostingRegressor(n_estimators=2)
    calm = model.fit(table, y).predict(X)

    def forget(dask_worker):
        for keeper in dask_worker.state.actors.values():
            keeper._n_messages = 0
            for partition in keeper._shares[0]._partitions:
                partition.scores[0][:] = 0

    at_call(monkeypatch, holders.Holders, "change", 5, lambda: client.run(forget))
    assert_array_equal(model.fit(table, y).predict(X), calm)
    assert "restarted" in caplog.text
    with pytest.raises(InputError, match="negative hessian"):  # a worker's own error comes through
        model.set_params(loss=lambda y, raw: (raw - y, 1.0 if len(y) == 600 else -1.0)).fit(
            table, y
        )


def test_the_workers_keep_nothing_after_a_fit(client):
    X, y = numbers(600)
    for model in spread.GradientBoostingRegressor(n_estimators=1), spread.RandomForestRegressor(2):
        model.fit(da.from_array(X, (200, 4)), y)
    deadline = time.monotonic() + 60
    while any(client.run(lambda dask_worker: len(dask_worker.state.tasks)).values()):
        assert time.monotonic() < deadline


def test_rows_that_change_during_a_fit_are_refused(client, tmp_path):
    def shrinking():
        (tmp_path / str(n_reads := len(list(tmp_path.iterdir())))).touch()
        return numbers(100 - n_reads)[0]

    X = da.from_delayed(dask.delayed(shrinking)(), (np.nan, 4), float)
    with pytest.raises(InputError, match="were 100 rows, and are now 99"):
        spread.PCA().fit(X)


def test_a_table_too_large_for_the_workers_is_refused(client, monkeypatch):
    monkeypatch.setattr("hornbeam.dask.placement._USABLE_SHARE", 0)
    X, y = numbers(100)
    with pytest.raises(ClusterError, match="Add workers or memory"):
        spread.GradientBoostingRegressor(n_estimators=1).fit(da.from_array(X), y)


def test_data_that_dies_with_its_worker_ends_the_fit(client, monkeypatch):
    X, y = numbers(600)
    home = min(client.nthreads())
    parts = client.scatter(np.split(X, 2), workers=[home])
    table = da.vstack([da.from_delayed(each, (300, 4), float) for each in parts])
    at_call(monkeypatch, holders.Holders, "change", 3, lambda: kill(client, home))
    model = spread.GradientBoostingRegressor(n_estimators=3)
    with pytest.raises(ClusterError, match="lost data"):
        model.fit(table, y)
    assert not hasattr(model, "model_")


def test_a_fit_ends_when_no_worker_is_left_or_the_scheduler_goes(monkeypatch):
    monkeypatch.setattr("hornbeam.dask.waiting.GRACE_SECONDS", 0.5)
    X, y = numbers(600)
    model = spread.GradientBoostingRegressor(n_estimators=3)
    with local_cluster(n_workers=1, threads_per_worker=2) as cluster, Client(cluster):
        at_call(monkeypatch, holders.Holders, "change", 9, lambda: cluster.scale(0))
        with pytest.raises(ClusterError, match="has no worker"):
            model.fit(da.from_array(X, (200, 4)), y)

        monkeypatch.setattr("hornbeam.dask.waiting.GRACE_SECONDS", 300)
        closing = threading.Timer(0.3, cluster.close)
        closing.start()
        with pytest.raises(ClusterError, match="scheduler"):
            model.fit(da.from_array(X, (200, 4)), y)
        closing.join()
    assert not hasattr(model, "model_")
