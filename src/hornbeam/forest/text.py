"""A tree as indented rules."""

import math
from typing import Any

import numpy as np

from hornbeam.data.fields import Field
from hornbeam.data.kinds import Kind
from hornbeam.model.model import Model
from hornbeam.tree.bin_sets import contains
from hornbeam.tree.format import LEAF, NUMERIC

_INDENT = "|   "
_DIGITS = 6


def _name(text: object) -> str:
    """On one line, whatever it holds."""
    return str(text) if str(text).isprintable() and str(text).strip() else repr(text)


def _number(value: float, digits: int = _DIGITS) -> str:
    """Never so short that neighbouring whole numbers look alike."""
    return f"{value:.{max(digits, min(len(f'{abs(value):.0f}') + 2, 17))}g}"


def _threshold(field: Field, value: float, is_exact: bool) -> str:
    if field.kind is Kind.DATE and abs(value) < 1e12:
        day, _, time = (
            str(np.datetime64(round(value * 1000), "ms")).removesuffix(".000").partition("T")
        )
        return day if time == "00:00:00" else f"{day} {time} UTC"
    is_short = math.isclose(float(_number(value)), value, rel_tol=2**-24)  # but for float32's noise
    return _number(value, 2 * _DIGITS if is_exact and not is_short else _DIGITS)


def conditions(model: Model, node: Any, is_exact: bool = True) -> list[str]:
    """What sends a row left, and what sends it right."""
    member, column, threshold = model.members[0], node["column"], float(node["threshold"])
    derived = column - len(model.schema.fields)
    field = model.schema.fields[
        column if derived < 0 else member.feature_map.statistics[derived].source
    ]
    name = _name(field.name)
    if derived >= 0:
        return [f"the effect of {name} {sign} {_number(threshold)}" for sign in ("<=", ">")]
    if node["level_set"] != NUMERIC:
        bits, sides = member.trees.level_sets[node["level_set"]], [list[str](), list[str]()]
        for code, level in enumerate(field.levels):
            sides[1 - contains(bits, code + 1)].append(_name(level))
        tests = [f"{name} in {{{', '.join(each)}}}" if each else "" for each in sides]
    elif threshold == np.inf:
        return [f"{name} is present", f"{name} is missing"]
    elif field.kind is Kind.BOOLEAN and 0 <= threshold < 1:
        tests = [f"{name} is false", f"{name} is true"]
    else:
        spelled = _threshold(field, threshold, is_exact)
        tests = [f"{name} {sign} {spelled}" for sign in ("<=", ">")]
    if field.has_missing:
        side = 0 if node["missing_left"] else 1
        tests[side] = f"{tests[side]} or missing" if tests[side] else f"{name} is missing"
    return tests


def _outcome(model: Model, node: Any) -> str:
    rows = f"{node['cover']:,.0f} row{'s' * (round(float(node['cover'])) != 1)}"
    if node["column"] != LEAF:
        return f"… ({rows})"
    values = model.members[0].trees.values[node["child"]]
    if model.classes is None:
        return f"{_number(values[0])} ({rows})"
    return f"{_name(model.classes[values.argmax()])} ({values.max():.0%} of {rows})"


def describe_tree(model: Model, max_depth: int | None) -> str:
    nodes, lines = model.members[0].trees.nodes, []
    pending = [(0, 0, "always")]
    while pending:
        index, depth, condition = pending.pop()
        node, line = nodes[index], _INDENT * (depth - 1) + condition
        if node["column"] == LEAF or depth == max_depth:
            lines.append(f"{line}: {_outcome(model, node)}")
            continue
        if depth:
            lines.append(line)
        left, right = conditions(model, node)
        pending += [(node["child"] + 1, depth + 1, right), (node["child"], depth + 1, left)]
    return "\n".join(lines)
