"""Trees to named arrays, and back with every index checked.

A forest has millions of nodes, so a file keeps each field only for the nodes that use it, and
whole numbers in the narrowest type that holds them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import kernel
from hornbeam.store.arrays import Arrays, require, take_array
from hornbeam.tree.bin_sets import SET_WORDS
from hornbeam.tree.format import LEAF, MAX_NODES, NODE, NUMERIC, Trees, add_up_covers

_SET_BYTES = 8 * SET_WORDS


def _narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    narrow = np.min_scalar_type(int(min(numbers.max(initial=0), MAX_NODES)))
    with np.errstate(invalid="ignore"):
        return whole if np.array_equal(whole := numbers.astype(narrow), numbers) else numbers


def _take_whole(arrays: Arrays, name: str, length: int | None, stop: int) -> NDArray[np.int32]:
    numbers = take_array(arrays, name, arrays[name].dtype, length)
    require(numbers.dtype.kind in "iu" and (numbers >= 0) & (numbers < stop), name)
    return numbers.astype(np.int32)


def take_flags(arrays: Arrays, name: str, count: int) -> NDArray[np.bool_]:
    return np.unpackbits(take_array(arrays, name, np.uint8, -(-count // 8)), count=count) > 0


def _padded_sets(sets: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Level sets at full length: each one's last bit stands for all the later ones."""
    return np.hstack([sets, np.repeat((sets[:, -1:] >> 7) * 255, _SET_BYTES - sets.shape[1], 1)])


def _trimmed_sets(level_sets: NDArray[np.int64]) -> NDArray[np.uint8]:
    sets = level_sets.astype("<i8").view(np.uint8)
    is_implied = (sets[:, 1:] == (sets[:, :-1] >> 7) * 255).all(axis=0)
    return sets[:, : 2 + np.flatnonzero(~is_implied).max(initial=-1)]


def _root_of_each(starts: NDArray[np.int64], places: NDArray[np.intp]) -> NDArray[np.int64]:
    return np.repeat(starts[:-1], np.diff(np.searchsorted(places, starts)))


def trees_to_arrays(trees: Trees) -> Arrays:
    nodes = trees.nodes
    splits, leaves = (
        np.flatnonzero(nodes["column"] != LEAF),
        np.flatnonzero(nodes["column"] == LEAF),
    )
    level_set, leaf_rows = nodes["level_set"][splits], nodes["child"][leaves]
    is_in_order = np.array_equal(leaf_rows, np.arange(len(trees.values)))
    return {
        "starts": trees.starts,
        "outputs": trees.outputs,
        "column": _narrowed(nodes["column"] - LEAF),
        "child": _narrowed((nodes["child"][splits] - _root_of_each(trees.starts, splits)) // 2),
        "missing_left": np.packbits(nodes["missing_left"][splits]),
        "threshold": nodes["threshold"][splits[level_set == NUMERIC]],
        "level_sets": _trimmed_sets(trees.level_sets[level_set[level_set != NUMERIC]]),
        "cover": _narrowed(nodes["cover"][leaves]),
        "values": trees.values,
    } | ({} if is_in_order else {"leaf": _narrowed(leaf_rows)})


@kernel
def _add_up_covers(nodes: NDArray[np.void]) -> None:
    add_up_covers(nodes)


def _read_children(arrays: Arrays, starts: NDArray[np.int64], splits: NDArray[np.intp]) -> Any:
    """Children follow their parent within its tree, and each node but a root has one parent."""
    pairs = _take_whole(arrays, "child", len(splits), MAX_NODES // 2)
    left = _root_of_each(starts, splits) + 1 + 2 * pairs
    stops = np.repeat(starts[1:], np.diff(np.searchsorted(splits, starts)))
    require((left > splits) & (left + 1 < stops), "children")
    reached = np.bincount(np.concatenate([starts[:-1], left, left + 1]), minlength=starts[-1])
    require(reached == 1, "children")
    return left


def _levels_of(columns: NDArray[np.int32], n_levels: dict[int, int]) -> NDArray[np.intp]:
    """Only the columns in use are looked up, which of a wide table are few."""
    table = np.bincount(columns)
    used = np.flatnonzero(table).tolist()
    require(all(map(n_levels.__contains__, used)), "split columns")
    table[used] = [n_levels[column] for column in used]
    return table[columns]


def trees_from_arrays(arrays: Arrays, n_levels: dict[int, int], n_outputs: int) -> Trees:
    """`n_levels` has each column that a tree may split, with 0 for a numeric one."""
    columns = _take_whole(arrays, "column", None, max(n_levels, default=0) + 1 - LEAF) + LEAF
    outputs = take_array(arrays, "outputs", np.int64, None)
    starts = take_array(arrays, "starts", np.int64, len(outputs) + 1)
    values = take_array(arrays, "values", np.float64, None, None)
    require(starts[0] == 0 and starts[-1] == len(columns) <= MAX_NODES, "tree starts")
    require(starts[1:] > starts[:-1], "tree starts")
    require((outputs >= 0) & (outputs <= n_outputs - values.shape[1]), "tree outputs")
    require(np.isfinite(values).all() and values.shape[1] > 0, "leaf values")

    nodes = np.zeros(len(columns), NODE)
    nodes["column"], nodes["level_set"] = columns, NUMERIC
    splits, leaves = np.flatnonzero(columns != LEAF), np.flatnonzero(columns == LEAF)
    nodes["child"][splits] = _read_children(arrays, starts, splits)
    nodes["missing_left"][splits] = take_flags(arrays, "missing_left", len(splits))

    split_levels = _levels_of(columns[splits], n_levels)
    on_numbers, on_levels = splits[split_levels == 0], splits[split_levels > 0]
    thresholds = take_array(arrays, "threshold", np.float64, len(on_numbers))
    require(~np.isnan(thresholds), "thresholds")
    sets = take_array(arrays, "level_sets", np.uint8, len(on_levels), None)
    require(0 < sets.shape[1] <= _SET_BYTES, "level sets")
    nodes["threshold"][on_numbers] = thresholds
    nodes["level_set"][on_levels] = np.arange(len(on_levels))

    leaf_rows = {"leaf": arrays.get("leaf", np.arange(len(values)))}
    nodes["child"][leaves] = _take_whole(leaf_rows, "leaf", len(leaves), len(values))
    covers = take_array(arrays, "cover", arrays["cover"].dtype, len(leaves))
    require((covers >= 0) & (covers < 1e20), "covers")
    nodes["cover"][leaves] = covers
    _add_up_covers(nodes)
    require(nodes["cover"][nodes["child"][splits] + [[0], [1]]] > 0, "covers")
    level_sets = np.ascontiguousarray(_padded_sets(sets)).view("<i8").astype(np.int64)
    return Trees(nodes, starts, outputs, values, level_sets)
