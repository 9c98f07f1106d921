"""JSON Lines, or one JSON array of objects. Each key is a column."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from hornbeam.data.files.arrays import arrow_reader
from hornbeam.data.files.blocks import Block, Lines
from hornbeam.data.files.limits import is_absurd, require_few_columns
from hornbeam.data.files.stored import column_of
from hornbeam.data.files.table_file import Contents, Format, Origin
from hornbeam.data.files.text import JSON_ARRAY, Piece, pieces
from hornbeam.errors import InputError

_TRIAL_LINES = 100
_DEEPEST = 32
_OF_COLUMNS = re.compile(rb'\{\s*"[^"]*"\s*:\s*(\[|\{\s*"\d+"\s*:)')
_CURE = "A table in JSON is one object on each line, or one array of objects."


def json_contents(name: str, head: bytes, text: Iterator[bytes]) -> Contents:
    if JSON_ARRAY.match(head):
        block = _Reader(name, "record").read_array(b"".join(text))
        return Contents(Origin(name, Format.JSON, "record"), iter([block]))
    if _is_one_object_of_columns(head):
        raise InputError(f"{name} holds one object, and not rows.\n{_CURE}")
    whole_lines = pieces(name, text, lambda text: text.rfind(b"\n") + 1)
    return Contents(Origin(name, Format.JSON, "line"), _Reader(name, "line").blocks(whole_lines))


def _is_one_object_of_columns(head: bytes) -> bool:
    """As pandas writes by default, or with the rows under a key."""
    return head.count(b"\n") <= 1 and bool(_OF_COLUMNS.match(head))


class _Reader:
    """Python's parser takes anything. pyarrow's is quicker, for lines like those that came last."""

    def __init__(self, name: str, unit: str) -> None:
        self._name, self._unit = name, unit
        self._types: dict[str, pa.DataType] = {}  # of every key so far
        self._n_rows = self._n_bytes = 0

    def blocks(self, pieces: Iterator[Piece]) -> Iterator[Block]:
        for piece in pieces:
            self._n_bytes += len(piece.text)
            if not self._types:
                *trial, rest = piece.text.split(b"\n", _TRIAL_LINES)
                yield self._read_lines(trial, piece.line)
                piece = Piece(rest, piece.line + len(trial), piece.n_lines - len(trial))
            block = self._read_regular(piece)
            yield self._read_lines(piece.text.split(b"\n"), piece.line) if block is None else block

    def read_array(self, text: bytes) -> Block:
        self._n_bytes = len(text)
        records = self._parsed(text, 1)
        return self._block(records, 1 + np.arange(len(records)))

    def _read_regular(self, piece: Piece) -> Block | None:
        if not piece.text.startswith(b"{") or piece.text.count(b"}\n{") != piece.n_lines - 1:
            return None  # pyarrow pays no heed to lines, and takes a `null` for a row
        self._require_room(piece.n_lines)
        try:
            cells = pyarrow.json.read_json(
                arrow_reader(piece.text),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(piece.text) + 1),
                pyarrow.json.ParseOptions(
                    pa.schema(self._types), unexpected_field_behavior="error"
                ),
            )
            cells.validate(full=True)
        except pa.ArrowException:
            return None
        floats = [column for column in cells.columns if column.type == pa.float64()]
        if len(cells) != piece.n_lines or any(pc.any(pc.is_nan(each)).as_py() for each in floats):
            return None
        self._n_rows += len(cells)
        return Block.of(cells, piece.line)

    def _read_lines(self, texts: list[bytes], first_line: int) -> Block:
        filled = {line: text for line, text in enumerate(texts, first_line) if text.strip()}
        records = [self._parsed(text, line) for line, text in filled.items()]
        return self._block(records, np.array(list(filled), np.int64))

    def _parsed(self, text: bytes, line: int) -> Any:
        try:
            return json.loads(text.decode())
        except json.JSONDecodeError as error:
            line, fault = line + error.lineno - 1, f"{error.msg} at character {error.colno}"
        except (RecursionError, ValueError):
            fault = "A value is too deep or too long"
        raise InputError(f"{self._name}, line {line} is not valid JSON: {fault}.\n{_CURE}")

    def _block(self, records: list[Any], lines: Lines) -> Block:
        for row, record in enumerate(records):
            if not isinstance(record, dict):
                place = f"{self._unit} {lines[row]}"
                raise InputError(f"{self._name}, {place} is not an object.\n{_CURE}")
            if dict in map(type, record.values()):
                records[row] = dict(_flattened(record, "", _DEEPEST))
        keys = dict.fromkeys(key for record in records for key in record)
        for key in keys:
            self._types.setdefault(_column_name(key), pa.null())
        self._require_room(len(records))
        self._n_rows += len(records)
        columns = {_column_name(key): column_of([row.get(key) for row in records]) for key in keys}
        self._types |= {key: each.type for key, each in columns.items() if each.type != pa.null()}
        padded = {key: columns.get(key, pa.nulls(len(records))) for key in self._types}
        return Block(pa.table(padded), lines, lines)

    def _require_room(self, n_rows: int) -> None:
        require_few_columns(self._name, len(self._types))
        if is_absurd(8 * len(self._types) * (self._n_rows + n_rows), self._n_bytes):
            raise InputError(
                f"{self._name} has {len(self._types):,} different keys, and hardly any in each "
                "object.\nA key should name a column, and not hold a value."
            )


def _column_name(key: str) -> str:
    return key.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair


def _flattened(record: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    """{"a": {"b": 1}} has the column a.b."""
    for key, value in record.items():
        if isinstance(value, dict) and depth:
            yield from _flattened(value, f"{prefix}{key}.", depth - 1)
        else:
            yield prefix + key, value
