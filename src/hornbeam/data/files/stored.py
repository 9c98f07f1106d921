"""Columns from cells that have types of their own, as in a workbook or in JSON."""

import datetime
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from hornbeam.data.files.arrays import from_numpy, texts

# Follows a stored 1.234 in a column that also has text, so that its dot is never taken for a
# thousands separator. It counts as padding, and so is gone if the column stays text.
EXACT = "\x1f"
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def column_of(cells: Sequence[Any]) -> pa.Array:
    """Numbers, booleans or times if all cells are, else text. None is missing."""
    types = set(map(type, cells))
    valid = np.array([cell is not None for cell in cells]) if type(None) in types else None
    types.discard(type(None))
    if not types:
        return pa.nulls(len(cells))
    with suppress(OverflowError):
        if types in ({bool}, {int}):
            filled = cells if valid is None else [cell or 0 for cell in cells]
            return from_numpy(np.array(filled, np.int64 if int in types else bool), valid)
        if types <= {int, float}:
            values = np.array(cells, np.float64)
            return from_numpy(values, ~np.isnan(values))
    if types <= {datetime.date, datetime.datetime}:
        return from_numpy(np.array(cells, "datetime64[us]"), valid)
    return texts(*(cells if types == {str} else map(spelling, cells)))


def spelling(cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False)
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return None if cell != cell else text + EXACT * bool(_MAYBE_THOUSANDS.fullmatch(text))
    return str(cell).removesuffix(" 00:00:00")


def as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not (pa.types.is_floating(cells.type) or pa.types.is_timestamp(cells.type)):
        return cells.cast(pa.string())
    chunks = [texts(*map(spelling, chunk.to_pylist())) for chunk in cells.chunks]
    return pa.chunked_array(chunks, pa.string())


def unified(tables: Sequence[pa.Table]) -> pa.Table:
    """One table below another, with the type that `column_of` would give each whole column."""
    if all(table.schema == tables[0].schema for table in tables):
        return pa.concat_tables(tables)
    names = dict.fromkeys(name for table in tables for name in table.column_names)
    return pa.table({name: _unified_column(tables, name) for name in names})


def _unified_column(tables: Sequence[pa.Table], name: str) -> pa.ChunkedArray:
    parts = [column_or_nulls(table, name) for table in tables]
    types = {part.type for part in parts} - {pa.null()} or {pa.null()}
    if len(types) == 1 or types == {pa.int64(), pa.float64()}:
        dtype = pa.float64() if len(types) > 1 else types.pop()
        parts = [part.cast(dtype, safe=False) for part in parts]
    else:
        parts = list(map(as_text, parts))
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)


def column_or_nulls(table: pa.Table, name: str) -> pa.ChunkedArray:
    is_there = table.schema.get_field_index(name) >= 0
    return table[name] if is_there else pa.chunked_array([pa.nulls(len(table))])
