"""The first levels of a decision tree, as boxes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import FancyBboxPatch

from hornbeam.data.phrases import counted, figure
from hornbeam.estimator.parameters import check, whole
from hornbeam.forest.text import conditions
from hornbeam.model.model import Model
from hornbeam.plot.canvas import (
    FAINT,
    FONT_SIZE,
    MAIN,
    SECOND,
    WIDTH,
    blank,
    colour,
    size_in_points,
    write,
)
from hornbeam.plot.outcomes import Floats, fitted_part
from hornbeam.plot.text import abridged, width_of, wrapped
from hornbeam.tree.format import LEAF

MAX_DEPTH = 6
_BOLD = 1.1  # times the width of plain text
# In points.
_LINE, _PADDING, _GAP = 13.5, 6, 6
_BOX, _ROOT_BOX, _LINK, _INDENT = 200, 140, 18, 16


@dataclass
class _Box:
    condition: str
    values: Floats  # the mean of its leaves', by their rows
    rows: float
    depth: int
    is_cut: bool  # it has splits that are not drawn
    children: list["_Box"] = field(default_factory=list)
    left: float = 0.0
    width: float = 0.0
    middle: float = 0.0

    def walk(self) -> Iterator["_Box"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def room(self) -> float:
        return (self.width - 2 * _PADDING) / FONT_SIZE

    @property
    def lines(self) -> list[str]:
        return wrapped(self.condition, self.room)

    @property
    def height(self) -> float:
        return _LINE * (len(self.lines) + 1) + _PADDING


def tree(
    estimator: Any, *, max_depth: int = 3, narrow: bool = False, ax: Axes | None = None
) -> Axes:
    """A decision tree from left to right, or if `narrow`, as an outline that fits a phone.

    Each box has the rule that leads to it, its prediction and its rows. "…" marks one that goes
    on past `max_depth`, which is at most 6: `to_text` shows any depth.
    """
    fitted_part(estimator, "get_n_leaves", "tree", "a decision tree")
    check({"max_depth": max_depth}, {"max_depth": whole(1, MAX_DEPTH)})
    model = estimator.model_
    root = _box_of(model, 0, "All rows", 0, max_depth)
    height = _stack(root) if narrow else _spread(root)
    width = max(box.left + box.width for box in root.walk())
    size = FONT_SIZE * (1 if ax is None else min(np.divide(size_in_points(ax), (width, height))))
    ax = blank(ax, height + 8, width + 8)
    ax.set(xlim=(-1, width + 1), ylim=(height, -1))
    ax.set_axis_off()
    reach = max(abs(box.values[0] - root.values[0]) for box in root.walk()) or 1
    for box in root.walk():
        if model.classes is None:
            step = (box.values[0] - root.values[0]) / reach
            digits = 4 + int(np.log10(abs(root.values[0]) / reach + 1))
            answer, share = figure(box.values[0], digits), ""
            tint = _tint(MAIN if step > 0 else SECOND, abs(step))
        else:
            best, even = int(box.values.argmax()), 1 / len(box.values)
            answer, share = str(model.classes[best]), f" {box.values[best]:.0%}"
            tint = _tint(colour(best), (box.values[best] - even) / (1 - even))
        _draw_box(ax, box, answer, share, tint, size)
        for child in box.children:
            _draw_link(ax, box, child, narrow)
    return ax


def _box_of(model: Model[Any], index: int, condition: str, depth: int, max_depth: int) -> _Box:
    trees = model.members[0].trees
    node = trees.nodes[index]
    rows, is_leaf = float(node["cover"]), node["column"] == LEAF
    if is_leaf or depth == max_depth:
        return _Box(condition, _mean_of_leaves(trees, index), rows, depth, not is_leaf)
    sides = list(enumerate(conditions(model, node, is_exact=False), node["child"]))
    if width_of(max((text for _, text in sides), key=len)) > 1.7 * _BOX / FONT_SIZE:
        shorter, longer = sorted(sides, key=lambda side: len(side[1]))
        sides = [shorter, (longer[0], "otherwise")]
    children = [_box_of(model, at, text, depth + 1, max_depth) for at, text in sides]
    values = np.average([each.values for each in children], 0, [each.rows for each in children])
    return _Box(condition, values, rows, depth, False, children)


def _mean_of_leaves(trees: Any, index: int) -> Floats:
    nodes, level, weights = trees.nodes, np.array([index]), np.zeros(len(trees.values))
    while len(level):
        is_leaf, children = nodes["column"][level] == LEAF, nodes["child"][level]
        np.add.at(weights, children[is_leaf], nodes["cover"][level[is_leaf]])
        level = np.add.outer(children[~is_leaf], [0, 1]).ravel()
    return weights @ trees.values / weights.sum()


def _stack(root: _Box) -> float:
    """Place each box under the last, and return their height."""
    top = 0.0
    for box in root.walk():
        box.left, box.width = box.depth * _INDENT, WIDTH - 8 - box.depth * _INDENT
        box.middle, top = top + box.height / 2, top + box.height + _GAP
    return top


def _spread(root: _Box) -> float:
    """Give each last box a row, and place each other between its children."""
    boxes, pitch = list(root.walk()), 3 * _LINE + _PADDING + _GAP
    ends = [box for box in boxes if not box.children]
    for row, box in enumerate(ends):
        box.middle = (row + 0.5) * pitch
    for box in reversed(boxes):
        box.width = _BOX if box.depth else _ROOT_BOX
        box.left = box.depth and _ROOT_BOX + _LINK + (box.depth - 1) * (_BOX + _LINK)
        if box.children:
            box.middle = (box.children[0].middle + box.children[1].middle) / 2
    return len(ends) * pitch


def _tint(hue: str, strength: float) -> Floats:
    return 1 - (1 - np.array(to_rgb(hue))) * (0.04 + 0.36 * strength)


def _draw_link(ax: Axes, parent: _Box, child: _Box, narrow: bool) -> None:
    """From behind the parent, along to where it turns, then up or down, and along to the child."""
    start, turn = parent.left + _INDENT / 2, child.left - (_INDENT if narrow else _LINK) / 2
    heights = [parent.middle, parent.middle, child.middle, child.middle]
    ax.plot([start, turn, turn, child.left], heights, color=FAINT, linewidth=1, zorder=0)


def _draw_box(ax: Axes, box: _Box, answer: str, share: str, tint: Floats, size: float) -> None:
    top, left = box.middle - box.height / 2, box.left + _PADDING
    outline: Any = {"boxstyle": "round,pad=0,rounding_size=5", "fc": tint, "ec": FAINT, "lw": 0.6}
    ax.add_patch(FancyBboxPatch((box.left, top), box.width, box.height, **outline))
    *heights, last = top + _PADDING / 2 + _LINE * (np.arange(len(box.lines) + 1) + 0.5)
    for line, y in zip(box.lines, heights, strict=True):
        write(ax, left, y, line, size=size)
    rows = counted(round(box.rows), "row") + " …" * box.is_cut
    room = max(box.room - width_of(share + rows) - 0.6, 2.5) / _BOLD
    write(ax, left, last, abridged(answer, room) + share, size=size, weight="bold")
    write(ax, box.left + box.width - _PADDING, last, rows, size=size * 10 / 11, ha="right")
