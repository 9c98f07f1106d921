"""Many rounds in one kernel, which calls the same kernels as `Booster.add_round`.

On a small table a round takes less time than the Python around it, and threads that each run a
booster would spend theirs waiting for the interpreter's lock.
"""

from typing import NamedTuple

import numpy as np

from hornbeam.boosting.joint import Joint, StepRules, project, take_joint_steps
from hornbeam.errors import InputError
from hornbeam.losses.evaluation import Floats
from hornbeam.runtime.calls import Call, call
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.tree.bin_sets import SET_WORDS
from hornbeam.tree.format import NODE, Trees, shift_nodes
from hornbeam.tree.grower import NOT_FINITE


class Calls(NamedTuple):
    derive: Call
    grow: Call
    add: Call
    assess: Call


class Stretch(NamedTuple):
    """Some consecutive rounds."""

    trees: Trees
    gains: Floats  # of their nodes
    losses: Floats  # (n_rounds, 2): of the training rows, and of the held-out rows


def room_for(n_rounds: int, max_leaves: int, n_outputs: int) -> Stretch:
    n_leaves = n_rounds * max_leaves
    trees = Trees(
        np.zeros(2 * n_leaves, NODE),
        np.zeros(n_rounds + 1, np.int64),
        np.zeros(n_rounds, np.int64),
        np.empty((n_leaves, n_outputs)),
        np.empty((n_leaves, SET_WORDS), np.int64),
    )
    return Stretch(trees, np.empty(2 * n_leaves), np.empty((n_rounds, 2)))


def used_part(room: Stretch, n_leaves: int, n_sets: int) -> Stretch:
    nodes, starts, outputs, values, level_sets = room.trees
    if not starts[-1]:
        raise InputError(NOT_FINITE)
    trees = Trees(nodes[: starts[-1]], starts, outputs, values[:n_leaves], level_sets[:n_sets])
    return Stretch(trees, room.gains[: starts[-1]], room.losses)


@inlined
def _grow(
    calls: Calls, seed: int, out: Trees, room: Stretch, number: int, n_leaves: int, n_sets: int
) -> tuple[int, int]:
    """Grow a tree after the others, with its values in `out`. Return its leaves and level sets."""
    nodes, starts, _, _, level_sets = room.trees
    first = starts[number]
    tree = Trees(nodes[first:], out.starts, out.outputs, out.values, level_sets[n_sets:])
    n_nodes, more_sets = call(calls.grow, (tree, room.gains[first:], seed + number))
    shift_nodes(nodes[first : first + n_nodes], (first, n_leaves, n_sets), 0)
    starts[number + 1] = (first + n_nodes) * (n_nodes > 0)
    return (n_nodes + 1) // 2, more_sets


@kernel
def sprint(calls: Calls, seed: int, rules: StepRules, out: Trees, room: Stretch) -> tuple[int, int]:
    """Return the numbers of leaves and of level sets."""
    n_leaves = n_sets = 0
    for number in range(len(room.losses)):
        call(calls.derive, ())
        more_leaves, more_sets = _grow(calls, seed, out, room, number, n_leaves, n_sets)
        if more_leaves == 0:
            break
        for leaf in range(more_leaves):
            step = rules.rate * min(max(out.values[leaf, 0], -rules.max_step), rules.max_step)
            out.values[leaf, 0] = room.trees.values[n_leaves + leaf, 0] = step
        call(calls.add, ())
        room.losses[number, 0], room.losses[number, 1] = call(calls.assess, ())
        n_leaves, n_sets = n_leaves + more_leaves, n_sets + more_sets
    return n_leaves, n_sets


@kernel
def sprint_jointly(
    calls: Calls,
    seed: int,
    rules: StepRules,
    joint: Joint,
    is_newton: bool,
    out: Trees,
    room: Stretch,
) -> tuple[int, int]:
    """As `sprint`, with one tree for all the classes."""
    n_leaves = n_sets = 0
    for number in range(len(room.losses)):
        for output in range(len(joint.scores)):
            call(calls.derive, (output, is_newton, joint.derivatives[output]))
        project(joint, seed + number)
        more_leaves, more_sets = _grow(calls, seed, out, room, number, n_leaves, n_sets)
        if more_leaves == 0:
            break
        take_joint_steps(joint, rules, room.trees.values[n_leaves : n_leaves + more_leaves])
        room.losses[number, 0], room.losses[number, 1] = call(calls.assess, ())
        n_leaves, n_sets = n_leaves + more_leaves, n_sets + more_sets
    return n_leaves, n_sets
