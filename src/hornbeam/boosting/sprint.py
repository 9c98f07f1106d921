"""Many rounds in one kernel, which calls the same kernels as `Booster.add_round`.

On a small table a round takes less time than the Python around it, and threads that each run a
booster would spend theirs waiting for the interpreter's lock.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.joint import Joint, StepRules, limited, project, take_joint_steps
from hornbeam.errors import InputError
from hornbeam.losses.evaluation import Floats
from hornbeam.runtime.atomics import swap_if
from hornbeam.runtime.calls import Call, call, unstow
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.memory import stack_integers
from hornbeam.runtime.team import Board, in_parallel
from hornbeam.tree.bin_sets import SET_WORDS
from hornbeam.tree.format import NODE, Trees, shift_nodes
from hornbeam.tree.grower import NOT_FINITE

Used = tuple[int, int, int]  # of the room: nodes, leaves and level sets


class Tools(NamedTuple):
    """What one thread adds a tree with."""

    derive: Call
    grow: Call
    add: Call
    derivatives: Floats  # that `grow` reads
    steps: Floats  # that `add` reads: one for each leaf that a tree may have


class Seats(NamedTuple):
    """The threads that share out the trees of a round."""

    board: Board
    leader: Tools
    helpers: NDArray[np.int64]  # their tools, stowed
    sizes: NDArray[np.int64]  # (trees in a round, 2): each one's nodes and level sets


class Stretch(NamedTuple):
    """Some consecutive rounds."""

    trees: Trees
    gains: Floats  # of their nodes
    losses: Floats  # (n_rounds, 2): of the training rows, and of the held-out rows


def room_for(n_rounds: int, seats: Seats, n_outputs: int) -> Stretch:
    per_round = len(seats.sizes)
    n_leaves = n_rounds * per_round * len(seats.leader.steps)
    trees = Trees(
        np.zeros(2 * n_leaves, NODE),
        np.zeros(n_rounds * per_round + 1, np.int64),
        np.arange(n_rounds * per_round) % per_round,
        np.empty((n_leaves, n_outputs // per_round)),
        np.empty((n_leaves, SET_WORDS), np.int64),
    )
    return Stretch(trees, np.empty(2 * n_leaves), np.empty((n_rounds, 2)))


def used_part(room: Stretch, used: Used) -> Stretch:
    (nodes, starts, outputs, values, level_sets), (n_nodes, n_leaves, n_sets) = room.trees, used
    if not starts[-1]:
        raise InputError(NOT_FINITE)
    trees = Trees(nodes[:n_nodes], starts, outputs, values[:n_leaves], level_sets[:n_sets])
    return Stretch(trees, room.gains[:n_nodes], room.losses)


@inlined
def _beyond(room: Stretch, used: Used, gap: int) -> tuple[Trees, Floats]:
    """Room for a tree and its gains, far enough on to leave a gap for so many leaves."""
    nodes, starts, outputs, values, level_sets = room.trees
    node, leaf, level_set = used[0] + 2 * gap, used[1] + gap, used[2] + gap
    tree = Trees(nodes[node:], starts, outputs, values[leaf:], level_sets[level_set:])
    return tree, room.gains[node:]


@inlined
def _append(
    room: Stretch, used: Used, index: int, grown: tuple[Trees, Floats], n_nodes: int, n_sets: int
) -> Used:
    """Move a tree that was grown `_beyond` the others up to them, as tree number `index`."""
    (tree, gains), (to, to_gains) = grown, _beyond(room, used, 0)
    n_leaves = (n_nodes + 1) // 2
    for node in range(n_nodes):
        to.nodes[node], to_gains[node] = tree.nodes[node], gains[node]
    for leaf in range(n_leaves):
        to.values[leaf, 0] = tree.values[leaf, 0]
    for level_set in range(n_sets):
        for word in range(SET_WORDS):
            to.level_sets[level_set, word] = tree.level_sets[level_set, word]
    shift_nodes(to.nodes[:n_nodes], used, 0)
    to.starts[index + 1] = used[0] + n_nodes
    return used[0] + n_nodes, used[1] + n_leaves, used[2] + n_sets


@routine
def _add_trees(
    seat: int,
    seats: Seats,
    n_taken: NDArray[np.int64],
    scores: Floats,
    seed: int,
    rules: StepRules,
    room: Stretch,
    used: Used,
) -> None:
    """Add the trees of a round that no other seat has taken."""
    tools = unstow(seats.helpers[seat - 1], seats.leader) if seat else seats.leader
    for output in range(len(scores)):
        if not swap_if(n_taken, 0, output, output + 1):
            continue
        tree, gains = _beyond(room, used, output * len(tools.steps))
        call(tools.derive, (output, tools.derivatives))
        n_nodes, n_sets = call(tools.grow, (tree, gains, seed + output))
        seats.sizes[output, 0], seats.sizes[output, 1] = n_nodes, n_sets
        if n_nodes:
            for leaf in range((n_nodes + 1) // 2):
                tools.steps[leaf] = tree.values[leaf, 0] = limited(tree.values[leaf, 0], rules)
            call(tools.add, (scores[output],))


@kernel
def sprint(
    seats: Seats, assess: Call, scores: Floats, seed: int, rules: StepRules, room: Stretch
) -> Used:
    """Fill the room with rounds, unless a derivative is not finite."""
    used, n_taken, max_leaves = (0, 0, 0), stack_integers(1), len(seats.leader.steps)
    for number in range(len(room.losses)):
        first, before, n_taken[0] = number * len(scores), used, 0
        job = seats, n_taken, scores, seed + first, rules, room, before
        in_parallel(seats.board, _add_trees, job)
        for output in range(len(scores)):
            n_nodes, n_sets = seats.sizes[output, 0], seats.sizes[output, 1]
            if not n_nodes:
                return used
            grown = _beyond(room, before, output * max_leaves)
            used = _append(room, used, first + output, grown, n_nodes, n_sets)
        room.losses[number, 0], room.losses[number, 1] = call(assess, ())
    return used


@kernel
def sprint_jointly(
    tools: Tools, assess: Call, joint: Joint, seed: int, rules: StepRules, room: Stretch
) -> Used:
    """As `sprint`, with one tree for all the classes."""
    used = 0, 0, 0
    for number in range(len(room.losses)):
        for output in range(len(joint.scores)):
            call(tools.derive, (output, joint.derivatives[output]))
        project(joint, seed + number)
        tree, gains = _beyond(room, used, 0)
        n_nodes, n_sets = call(tools.grow, (tree, gains, seed + number))
        if not n_nodes:
            return used
        take_joint_steps(joint, rules, tree.values[: (n_nodes + 1) // 2])
        used = _append(room, used, number, (tree, gains), n_nodes, n_sets)
        room.losses[number, 0], room.losses[number, 1] = call(assess, ())
    return used
