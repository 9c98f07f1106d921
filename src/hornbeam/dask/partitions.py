"""A Dask frame or array, and what goes with its rows, as one delayed `Part` for each partition."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple
from uuid import uuid4

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from distributed import Client

from hornbeam.dask.waiting import compute, current_client
from hornbeam.data.table import as_array, is_dask
from hornbeam.errors import InputError

_FAN_IN = 8
# Dask would merge a frame's partitions to suit the columns that are read.
_AS_CUT = {"optimization.tune.active": False}


class Part(NamedTuple):
    """One partition of each argument of `fit`."""

    X: Any
    y: Any = None
    sample_weight: Any = None
    offset: Any = None
    groups: Any = None
    time: Any = None


@dataclass(frozen=True)
class Partitions:
    client: Client
    parts: list[Any]  # each a delayed Part

    def tasks(
        self, work: Callable[..., Any], own: Mapping[int, tuple[Any, ...]], title: str
    ) -> list[Any]:
        """A delayed `work(part, *own[number])` for each partition whose number is in `own`."""
        shared, stem = as_data(work), f"hornbeam_{title.strip('_')}-{uuid4().hex}"
        return [
            dask.delayed(_work_on)(
                shared, number, self.parts[number], *arguments, dask_key_name=(stem, number)
            )
            for number, arguments in own.items()
        ]

    def merged(self, tasks: Sequence[Any], merge: Callable[[Any, Any], Any]) -> Any:
        """Merge results on the workers, in an order that depends only on the partitions."""
        while len(tasks) > 1:
            groups = (tasks[start : start + _FAN_IN] for start in range(0, len(tasks), _FAN_IN))
            tasks = [dask.delayed(reduce)(merge, list(each)) for each in groups]
        return compute(self.client, tasks)[0]


def as_data(value: Any) -> Any:
    """A value that many tasks need, which is sent to each worker once and never taken apart."""
    return dask.delayed(value, traverse=False)


def _work_on(work: Callable[..., Any], number: int, part: Part, *arguments: Any) -> Any:
    try:
        return work(part, *arguments)
    except InputError as error:
        raise InputError(f"In partition {number}: {error}") from None


def is_spread(X: Any) -> bool:
    return isinstance(X, Partitions) or is_dask(X)


def _pack(names: list[str], constants: dict[str, Any], *values: Any) -> Part:
    return Part(**constants, **dict(zip(names, values, strict=True)))


def _blocks(values: Any) -> list[Any]:
    if isinstance(values, da.Array):
        whole_rows = values.rechunk({1: -1}) if values.ndim == 2 else values
        return whole_rows.to_delayed(optimize_graph=False).ravel().tolist()
    with dask.config.set(_AS_CUT):
        return values.to_delayed()


def _count_rows(block: Any) -> int:
    return block.shape[0]


def _chunks(values: Any) -> tuple[Any, ...]:
    """The partitions' numbers of rows, with NaN for any that Dask does not know."""
    return values.chunks[0] if isinstance(values, da.Array) else (np.nan,) * values.npartitions


def _is_cut_alike(values: Any, X: Any) -> bool:
    """As far as Dask knows. The workers check the rest."""
    if not is_dask(values) or len(_chunks(values)) != len(_chunks(X)):
        return False
    return not np.nan_to_num(np.subtract(_chunks(values), _chunks(X))).any()


def _lengths(client: Client, values: Any) -> tuple[int, ...]:
    if not np.isnan(_chunks(values)).any():
        return _chunks(values)
    return tuple(compute(client, [dask.delayed(_count_rows)(each) for each in _blocks(values)]))


def _recut(client: Client, values: Any, lengths: tuple[int, ...], name: str) -> Any:
    if not is_dask(values):
        array = da.from_array(as_array(values, name), chunks=-1)
    elif isinstance(values, da.Array):
        array = values.copy().compute_chunk_sizes() if np.isnan(values.shape[0]) else values
    else:
        with dask.config.set(_AS_CUT):
            array = values.to_dask_array(lengths=_lengths(client, values))
    if len(array) != sum(lengths):
        raise InputError(f"{name} has {len(array):,} values for {sum(lengths):,} rows.")
    return array.rechunk({0: lengths})


def partitions_of(X: Any, **others: Any) -> Partitions:
    """`others` are fields of `Part`. Any that is not cut as `X` is will be.

    A table in memory becomes one partition.
    """
    if isinstance(X, Partitions):
        return X
    if not is_dask(X):
        others = {name: each.compute() if is_dask(each) else each for name, each in others.items()}
        return Partitions(current_client(), [as_data(Part(X, **others))])
    if X.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, but it has {X.ndim} dimension(s)."
        )
    client = current_client()
    constants = {name: each for name, each in others.items() if each is None or np.isscalar(each)}
    spread = {"X": X} | {name: each for name, each in others.items() if name not in constants}
    if unlike := [name for name, each in spread.items() if not _is_cut_alike(each, X)]:
        lengths = _lengths(client, X)
        spread |= {name: _recut(client, spread[name], lengths, name) for name in unlike}

    pack = partial(_pack, list(spread), constants)
    if any(isinstance(each, da.Array) for each in spread.values()):
        blocks = zip(*map(_blocks, spread.values()), strict=True)
        return Partitions(client, [dask.delayed(pack)(*each) for each in blocks])
    # In one graph, or each would be read, and perhaps shuffled into another order, by itself.
    unchecked = dict.fromkeys(
        ("enforce_metadata", "transform_divisions", "align_dataframes"), False
    )
    packed = dd.map_partitions(pack, *spread.values(), meta=(None, object), **unchecked)
    return Partitions(client, _blocks(packed))
