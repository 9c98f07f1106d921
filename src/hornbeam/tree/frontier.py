"""The leaves that are waiting to be split: a binary heap, highest gain first."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import routine

Heap = NDArray[np.int64]  # heap[0] is the count; the children of heap[i] are at 2i and 2i + 1


@routine
def push(heap: Heap, nodes: NDArray[np.void], node: int) -> None:
    heap[0] += 1
    place = heap[0]
    while place > 1 and nodes[heap[place // 2]]["gain"] < nodes[node]["gain"]:
        heap[place] = heap[place // 2]
        place //= 2
    heap[place] = node


@routine
def pop(heap: Heap, nodes: NDArray[np.void]) -> int:
    first, last = heap[1], heap[heap[0]]
    heap[0] -= 1
    place = 1
    while 2 * place <= heap[0]:
        below = 2 * place
        if below < heap[0] and nodes[heap[below]]["gain"] < nodes[heap[below + 1]]["gain"]:
            below += 1
        if nodes[heap[below]]["gain"] <= nodes[last]["gain"]:
            break
        heap[place], place = heap[below], below
    heap[place] = last
    return first
