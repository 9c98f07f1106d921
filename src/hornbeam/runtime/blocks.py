"""Rows come in fixed blocks, dealt round to the threads.

Floats are summed within a block, then block by block, so no sum depends on the thread count.
Dealing them round gives each thread a like share of every node, even if the table is sorted.
"""

from hornbeam.runtime.jit import inlined

BLOCK_ROWS = 1024


@inlined
def count_blocks(n_rows: int) -> int:
    return (n_rows + BLOCK_ROWS - 1) // BLOCK_ROWS


@inlined
def block_bounds(block: int, n_rows: int) -> tuple[int, int]:
    return block * BLOCK_ROWS, min((block + 1) * BLOCK_ROWS, n_rows)


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """Cut `range(count)` into (start, stop) pairs of at most `size`."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]
