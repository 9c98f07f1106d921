"""The steps of `sampled`'s walks. A *table* here is the references, then the rows to explain."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.model.scorer import Floats
from hornbeam.runtime.jit import kernel

Steps = NDArray[np.void]

# The cell in `column` changes from that of the table's row `reference` to that of its row `row`.
STEP = np.dtype([(name, np.int64) for name in ("reference", "row", "column", "is_first")])


@kernel
def list_steps(table: Floats, orders: NDArray[np.intp], walks: tuple[int, int], out: Steps) -> int:
    """Write and count the steps that change something, for a span of all the rows' walks.

    Each row has a walk for each order of the columns. Orders 2i and 2i + 1 start from reference i.
    """
    count = 0
    for walk in range(walks[0], walks[1]):
        row, order = len(orders) // 2 + walk // len(orders), walk % len(orders)
        first = count
        for column in orders[order]:
            old, new = table[order // 2, column], table[row, column]
            if old != new and (old == old or new == new):
                step = out[count]
                step["reference"], step["row"], step["column"] = order // 2, row, column
                step["is_first"] = count == first
                count += 1
    return count


@kernel
def visit(table: Floats, steps: Steps, visited: Floats) -> None:
    """Write the row that each step leads to. A walk that has begun goes on from the last one."""
    for i in range(len(steps)):
        step = steps[i]
        before = table[step["reference"]] if step["is_first"] else visited[i - 1]
        for column in range(len(before)):
            visited[i, column] = before[column]
        visited[i, step["column"]] = table[step["row"], step["column"]]


@kernel
def credit(steps: Steps, scores: Floats, ends: Floats, out: Floats) -> None:
    """Add each step's change of the scores to `out[row, column]`. The walks must be whole.

    They begin and end at the table's own scores, `ends`, so no rounding on the way can stop a
    row's values from adding up.
    """
    for i in range(len(steps)):
        step, is_last = steps[i], i + 1 == len(steps) or steps[i + 1]["is_first"] != 0
        before = ends[step["reference"]] if step["is_first"] else scores[i - 1]
        after = ends[step["row"]] if is_last else scores[i]
        for output in range(len(after)):
            out[step["row"], step["column"], output] += after[output] - before[output]
