"""Columns that name a row, and do not describe it."""

import re

import numpy as np

from hornbeam.data.columns import Column, Numbers
from hornbeam.data.fields import infer_field
from hornbeam.data.kinds import Kind

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ID_WORDS = {"id", "uid", "uuid", "guid"}
_NUMBERING_WORDS = {"code", "index", "key", "no", "nr", "number", "ref", "row", "serial", "unnamed"}
_NEARLY_ALL = 0.95
_FEW_ROWS = 10  # so few may be consecutive by chance


def why_an_id(name: str, column: Column) -> str | None:
    """A reason to take a column for an id, if there is one."""
    words = [word.lower() for word in _WORD.findall(name)] or [""]
    if not isinstance(column, Numbers):
        n_levels, n_known = len(infer_field(name, column, True).levels), (column.codes >= 0).sum()
        if n_levels > max(2, _NEARLY_ALL * n_known):
            return "its text is different in nearly every row"
    else:
        values = column.values[column.values == column.values]
        if column.kind is not Kind.NUMBER or not len(values) or (values != np.floor(values)).any():
            return None
        n_distinct = len(np.unique(values))
        if n_distinct == len(values) > _FEW_ROWS and values.max() == values.min() + (
            len(values) - 1.0
        ):
            return "it only numbers the rows"
        if n_distinct > _NEARLY_ALL * len(values) and words[-1] in _NUMBERING_WORDS:
            return "it gives each row a number of its own"
    return "it is named as an id" if _ID_WORDS & {words[0], words[-1]} else None
