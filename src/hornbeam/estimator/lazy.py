"""Any fitted estimator, given a Dask frame or array, answers with one that is not yet computed."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from hornbeam.data.columns import Numbers
from hornbeam.data.table import Table, as_table, is_dask

ROW_BY_ROW = (
    "apply",
    "decision_function",
    "predict",
    "predict_interval",
    "predict_log_proba",
    "predict_proba",
    "predict_quantiles",
    "route",
    "shap_values",
    "transform",
)


def lazy_on_dask(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(self: Any, X: Any, *more: Any, **named: Any) -> Any:
        if type(X) is not np.ndarray and is_dask(X):
            return _by_partition(self, method.__name__, X, more, named)
        return method(self, X, *more, **named)

    return call


def _by_partition(
    estimator: Any, name: str, X: Any, more: tuple[Any, ...], named: dict[str, Any]
) -> Any:
    import dask

    twin = clone(estimator).set_params(n_jobs=1)  # Dask gives each task one thread
    twin.model_ = estimator._fitted()
    schema, is_frame = twin.model_.schema, hasattr(X, "columns")
    given: dict[int | str, Any] = dict([*enumerate(more), *named.items()])
    per_row = {key: given.pop(key) for key in list(given) if is_dask(given[key])}

    # One row of gaps shows the shape of the answer, and any fault in the arguments, at once.
    schema.places(as_table(X._meta if is_frame else np.zeros((0, *X.shape[1:]))), "the model")
    is_single = all(each == np.float32 for each in (X.dtypes if is_frame else [X.dtype]))
    gap = Numbers(np.full(1, np.nan, np.float32 if is_single else np.float64))
    names = schema.names if schema.has_names else None
    row = Table(1, len(schema.fields), names, None, lambda _: gap)
    blank = _answer(twin, name, given | dict.fromkeys(per_row), row)[:0]

    job = dask.delayed(partial(_of_part, twin, name, given, list(per_row), blank), traverse=False)
    if not is_frame:
        return _over_array(job, X, list(per_row.values()), blank)
    if names and set(names) < set(X.columns):
        X = X[names]  # so that no other column is read
    if blank.ndim > 2:
        chunks = ((np.nan,) * X.npartitions, *blank.shape[1:])
        parts = X.map_partitions(_run, job, *per_row.values(), meta=blank.reshape(0, 0))
        return parts.map_blocks(np.asarray, chunks=chunks, new_axis=2, meta=blank)
    labels = _labels(twin, name, blank)
    meta = _as_pandas(blank, X._meta.index, labels)
    return X.map_partitions(_run_on_frame, job, *per_row.values(), labels=labels, meta=meta)


def _answer(estimator: Any, name: str, arguments: dict[int | str, Any], X: Any) -> NDArray[Any]:
    more = [arguments[key] for key in sorted(key for key in arguments if isinstance(key, int))]
    named = {key: value for key, value in arguments.items() if isinstance(key, str)}
    return np.asarray(getattr(estimator, name)(X, *more, **named))


def _of_part(
    estimator: Any,
    name: str,
    given: dict[int | str, Any],
    keys: list[int | str],
    blank: NDArray[Any],
    X: Any,
    *per_row: Any,
) -> NDArray[Any]:
    if not X.shape[0]:
        return blank
    answer = _answer(estimator, name, given | dict(zip(keys, per_row, strict=True)), X)
    return answer.astype(blank.dtype, copy=False)


def _run(X: Any, job: Callable[..., NDArray[Any]], *per_row: Any) -> NDArray[Any]:
    return job(X, *per_row)


def _run_on_frame(X: Any, job: Callable[..., NDArray[Any]], *per_row: Any, labels: Any) -> Any:
    return _as_pandas(job(X, *per_row), X.index, labels)


def _over_array(job: Any, X: Any, per_row: list[Any], blank: NDArray[Any]) -> Any:
    import dask.array

    axes = "kl"[: blank.ndim - 1]
    operands = [part for each in per_row for part in (each, "im"[: each.ndim])]
    return dask.array.blockwise(
        *(_run, f"i{axes}", X.rechunk({1: -1}), "ij", job, None, *operands),
        new_axes=dict(zip(axes, blank.shape[1:], strict=True)),
        concatenate=True,
        meta=blank,
    )


def _labels(estimator: Any, name: str, blank: NDArray[Any]) -> Any:
    """The name of a series, or the names of a frame's columns."""
    if blank.ndim == 1:
        return "prediction" if name == "predict" else name
    if name in ("predict_proba", "predict_log_proba", "decision_function"):
        return estimator.classes_.tolist()
    if name == "transform":
        return estimator.get_feature_names_out().tolist()
    by_method = {
        "shap_values": estimator.model_.schema.names,
        "predict_interval": ["lower", "upper"],
    }
    return by_method.get(name, list(range(blank.shape[1])))


def _as_pandas(values: NDArray[Any], index: Any, labels: Any) -> Any:
    import pandas as pd

    if values.ndim == 1:
        return pd.Series(values, index, "str" if values.dtype == object else None, labels)
    return pd.DataFrame(values, index, labels)
