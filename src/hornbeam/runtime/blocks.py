"""Rows come in blocks, dealt round to the threads.

Floats are summed within a block, then block by block, so no sum depends on the thread count.
Dealing them round gives each thread a like share of every node, even if the table is sorted.
"""

from hornbeam.runtime.jit import inlined


@inlined
def block_rows(n_rows: int) -> int:
    """Long, or one core prefetches lines that another is writing; but enough to go round."""
    return 256 * min(max((n_rows - 1) // (32 * 256) + 1, 4), 64)


@inlined
def count_blocks(n_rows: int) -> int:
    return (n_rows - 1) // block_rows(n_rows) + 1


@inlined
def block_bounds(block: int, n_rows: int) -> tuple[int, int]:
    size = block_rows(n_rows)
    return block * size, min((block + 1) * size, n_rows)


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """Cut `range(count)` into (start, stop) pairs of at most `size`."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]
