"""Exact path-dependent TreeSHAP, as the integral of a soft tree's gradient.

Let each column be known with chance t. An unknown one sends a row both ways, in the shares that
training rows took. The tree's mean output is then a polynomial in the columns' chances, and a
column's Shapley value is the derivative by its own chance, integrated over t from 0 to 1 (Owen,
1972). A few Gauss–Legendre points give that integral exactly.

At a split whose left branch took the share r, a row goes left with chance r + lean × known(t):

    lean   1 − r if the row belongs on the left, and −r on the right. It is 0 if the row's level is
           unseen, or if it failed an earlier split on this column: it is only here unknown.
    known  t / (t + q (1 − t)), the chance that the column is known, given that the row passed the
           earlier splits on it, as a share q of the training rows did.

Going down gives `reach`, the chance of coming to each split. Coming up gives `means`, the mean
output under it. The split adds reach × (left mean − right mean) × lean × known′(t) to its column.

Rows lie in vector lanes, and every row takes the same steps, so none depends on another.
"""

from typing import Any, NamedTuple

from hornbeam.explain.stack import DONE, LANES, LEFT, MAX_POINTS, NONE, RIGHT, Stack
from hornbeam.explain.survey import Floats, Integers, Survey, branch_shares
from hornbeam.runtime.float_lanes import lowest_bit
from hornbeam.runtime.fused import multiply_add
from hornbeam.runtime.jit import inlined, short_loop_kernel
from hornbeam.runtime.lanes import WORD_LANES, Lanes, bits_of, load, repeat, store, where
from hornbeam.runtime.memory import unsigned
from hornbeam.tree.bin_sets import SET_WORDS
from hornbeam.tree.format import LEAF, NUMERIC, Trees


class Block(NamedTuple):
    """Rows `start:stop`, a multiple of LANES, and some of the points for the tree in hand."""

    cells: Floats  # (n_columns, n_rows)
    marks: Floats  # (n_columns,): the value that stands for an unseen level, or NaN
    out: Floats  # (n_columns, n_outputs, n_rows), added to
    start: int
    stop: int
    first_point: int
    n_points: int


@inlined
def _leans(trees: Trees, node: Any, cells: Lanes, if_left: float, if_right: float) -> Lanes:
    """As `walking.goes_right` decides."""
    to_left = repeat(if_left, LANES)
    if node["level_set"] == NUMERIC:
        if node["missing_left"]:
            return where(cells > node["threshold"], if_right, to_left)
        return where(cells <= node["threshold"], to_left, if_right)
    bits = bits_of(cells + (2.0**52 + 1)) & 255  # the sum has the level's bit number at its end
    words = repeat(trees.level_sets[node["level_set"], 0], LANES)
    for word in range(1, SET_WORDS):
        words = where(bits >= 64 * word, trees.level_sets[node["level_set"], word], words)
    leans = where((words >> (bits & 63)) & 1 == 1, to_left, if_right)
    return where(cells == cells, leans, if_left if node["missing_left"] else if_right)


@inlined
def _open(trees: Trees, points: Floats, stack: Stack, block: Block, depth: int, index: int) -> None:
    """Put a split on the path, with each row's lean and each point's chance."""
    node, split = trees.nodes[unsigned(index)], stack.splits[unsigned(depth)]
    column, (left, right) = node["column"], branch_shares(trees.nodes, node)
    earlier, passed, side = stack.latest[unsigned(column)], 1.0, 0.0
    if earlier != NONE:  # a row passed it if its lean there is to the side that the path took
        above = stack.splits[unsigned(earlier)]
        went_left = above["step"] == RIGHT  # which is still to come
        passed = above["passed"] * (above["left"] if went_left else above["right"])
        side = 1.0 if went_left else -1.0
    stack.latest[unsigned(column)] = depth
    split["node"], split["step"], split["earlier"] = index, LEFT, earlier
    split["passed"], split["left"], split["right"] = passed, left, right
    for point in range(0, block.n_points, WORD_LANES):
        t = load(points, block.first_point + point, WORD_LANES)
        scale, at = 1 / (t + passed * (1 - t)), depth * stack.known.shape[1] + point
        store(stack.known, at, t * scale)
        store(stack.slopes, at, passed * scale * scale)

    width, first = stack.leans.shape[1], column * block.cells.shape[1] + block.start
    for row in range(0, block.stop - block.start, LANES):
        cells = load(block.cells, first + row, LANES)
        leans = _leans(trees, node, cells, right, -left)
        if earlier == NONE:
            leans = where(cells == block.marks[column], 0.0, leans)
        else:
            leans = where(load(stack.leans, earlier * width + row, LANES) * side > 0, leans, 0.0)
        store(stack.leans, depth * width + row, leans)


@inlined
def _descend(stack: Stack, block: Block, depth: int, is_left: bool) -> None:
    """From the chance of reaching a split to that of reaching one of its branches."""
    split, size = stack.splits[unsigned(depth)], stack.reach.shape[1]
    share, side = (split["left"], 1.0) if is_left else (split["right"], -1.0)
    at, known = depth * size, stack.known[unsigned(depth)]
    for row in range(0, block.stop - block.start, LANES):
        leans = load(stack.leans, depth * stack.leans.shape[1] + row, LANES) * side
        for point in range(block.n_points):
            chance = multiply_add(leans, known[unsigned(point)], share)
            store(stack.reach, at + size, load(stack.reach, at, LANES) * chance)
            at += LANES


@inlined
def _combine(
    stack: Stack, block: Block, depth: int, left: int, right: int, own: int, target: int
) -> None:
    """From the means in two rows of `stack.means` to this split's, and its column's part."""
    share, size = stack.splits[unsigned(depth)]["left"], stack.reach.shape[1]
    known, slopes = stack.known[unsigned(depth)], stack.slopes[unsigned(depth)]
    # A leaf's mean is the same for every row and point, so it is one vector, read over and over.
    left_step, right_step = LANES * (left > RIGHT), LANES * (right > RIGHT)
    left, right, own, at = left * size, right * size, own * size, depth * size
    for row in range(0, block.stop - block.start, LANES):
        leans = load(stack.leans, depth * stack.leans.shape[1] + row, LANES)
        total = repeat(0.0, LANES)
        for point in range(block.n_points):
            on_right = load(stack.means, right, LANES)
            gap = load(stack.means, left, LANES) - on_right
            chance = multiply_add(leans, known[unsigned(point)], share)
            store(stack.means, own, multiply_add(gap, chance, on_right))
            reached = load(stack.reach, at, LANES) * gap
            total = multiply_add(reached, slopes[unsigned(point)], total)
            left, right, own, at = left + left_step, right + right_step, own + LANES, at + LANES
        place = target + block.start + row
        store(block.out, place, multiply_add(total, leans, load(block.out, place, LANES)))


@inlined
def _outputs_under(
    trees: Trees, stack: Stack, child: Any, branch: int, shift: int, wanted: tuple[int, int]
) -> int:
    if child["column"] != LEAF:
        return stack.outputs[branch]
    values, outputs = trees.values[unsigned(child["child"])], 0
    for output in range(wanted[0], wanted[1]):
        outputs |= int(values[unsigned(output + shift)] != 0) << output
    return outputs


@inlined
def _find_mean(
    trees: Trees, stack: Stack, child: Any, side: int, row: int, value: int, is_zero: bool
) -> int:
    """The row of `stack.means` that has a branch's mean for one output."""
    if child["column"] != LEAF and not is_zero:
        return row
    mean = 0.0 if is_zero else trees.values[unsigned(child["child"]), unsigned(value)]
    store(stack.means, side * stack.means.shape[1], repeat(mean, LANES))
    return side


@inlined
def _close(
    trees: Trees, stack: Stack, block: Block, depth: int, n_finished: int, shift: int
) -> int:
    """Take a split off the path. It replaces its branches among the finished ones: count those.

    A leaf is never among them, and `shift` leads from an output to its place in a leaf's values.
    """
    split, (_, n_outputs, n_rows) = stack.splits[unsigned(depth)], block.out.shape
    node = trees.nodes[unsigned(split["node"])]
    left, right = trees.nodes[unsigned(node["child"])], trees.nodes[unsigned(node["child"] + 1)]
    second = n_finished - (right["column"] != LEAF)
    first = second - (left["column"] != LEAF)
    wanted = max(-shift, 0), min(trees.values.shape[1] - shift, n_outputs)
    on_left = _outputs_under(trees, stack, left, first, shift, wanted)
    on_right = _outputs_under(trees, stack, right, second, shift, wanted)
    stack.outputs[first] = remaining = on_left | on_right
    while remaining:
        output = lowest_bit(remaining)
        bit, own, value = 1 << output, 2 + first * n_outputs + output, output + shift
        other = 2 + second * n_outputs + output
        a = _find_mean(trees, stack, left, LEFT, own, value, on_left & bit == 0)
        b = _find_mean(trees, stack, right, RIGHT, other, value, on_right & bit == 0)
        _combine(stack, block, depth, a, b, own, (node["column"] * n_outputs + output) * n_rows)
        remaining -= bit
    stack.latest[unsigned(node["column"])] = split["earlier"]
    return first + 1


@inlined
def _add_tree(
    trees: Trees, survey: Survey, stack: Stack, block: Block, root: int, shift: int
) -> None:
    at = 0
    for _ in range(0, block.stop - block.start, LANES):
        for point in range(block.n_points):
            store(stack.reach, at, repeat(survey.weights[block.first_point + point], LANES))
            at += LANES
    depth, n_finished, index = NONE, 0, root
    while True:
        if trees.nodes[unsigned(index)]["column"] != LEAF:
            if depth != NONE:
                _descend(stack, block, depth, stack.splits[unsigned(depth)]["step"] == RIGHT)
            depth += 1
            _open(trees, survey.points, stack, block, depth, index)
        while depth != NONE and stack.splits[unsigned(depth)]["step"] == DONE:
            n_finished = _close(trees, stack, block, depth, n_finished, shift)
            depth -= 1
        if depth == NONE:
            return
        split = stack.splits[unsigned(depth)]
        index = trees.nodes[split["node"]]["child"] + split["step"]
        split["step"] += 1


@short_loop_kernel
def add_trees(
    trees: Trees,
    survey: Survey,
    chosen: Integers,  # of the trees
    first_output: int,  # the one that `out` starts at
    stack: Stack,
    cells: Floats,  # these three are as in `Block`
    marks: Floats,
    out: Floats,
) -> None:
    """Add the trees' Shapley values to `out`, in order."""
    n_rows, size = cells.shape[1], stack.leans.shape[1]
    for tree in chosen:
        shift, first = first_output - trees.outputs[tree], survey.first_points[tree]
        end = first + survey.n_points[tree]
        for point in range(first, end, MAX_POINTS):
            n_points = min(end - point, MAX_POINTS)
            for start in range(0, n_rows, size):
                block = Block(cells, marks, out, start, min(start + size, n_rows), point, n_points)
                _add_tree(trees, survey, stack, block, trees.starts[tree], shift)
