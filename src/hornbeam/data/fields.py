"""What one column means to a model, and how any spelling of its cells becomes a number."""

import datetime
import numbers
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.columns import Column, Numbers, is_missing
from hornbeam.data.edges import MAX_BINS
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import UNSEEN
from hornbeam.data.spelling import plain_text
from hornbeam.data.words import FALSE, MISSING, TRUE
from hornbeam.errors import InputError

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d([T ]|$)")


def spell(cell: Any) -> str:
    """A cell as the name of a level, the same for 1, 1.0 and "1"."""
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, bool | np.bool_):
        return str(bool(cell))
    if isinstance(cell, numbers.Integral):
        return str(int(cell))
    if isinstance(cell, numbers.Real | Decimal):
        return str(int(float(cell))) if float(cell).is_integer() else repr(float(cell))
    if isinstance(cell, datetime.datetime):
        moment = cell.astimezone(datetime.UTC) if cell.tzinfo else cell
        return str(moment.replace(tzinfo=None)).removesuffix(" 00:00:00")
    return str(cell)


def _as_number(cell: Any) -> float:
    if isinstance(cell, str | bytes):
        word = spell(cell).strip().lower()
        return np.nan if word in MISSING else float(word)
    return float(cell)


def _as_truth(cell: Any) -> float:
    word = spell(cell).strip().lower()
    return 1.0 if word in TRUE else 0.0 if word in FALSE else _as_number(cell)


def _as_seconds(cell: Any) -> float:
    text = spell(cell).strip()
    if text.lower() in MISSING:
        return np.nan
    if isinstance(cell, numbers.Real):
        raise ValueError
    moment = datetime.datetime.fromisoformat(text)
    moment = moment.replace(tzinfo=moment.tzinfo or datetime.UTC)
    return moment.replace(microsecond=0).timestamp() + moment.microsecond / 10**6


_READERS: dict[Kind, Callable[[Any], float]] = {
    Kind.NUMBER: _as_number,
    Kind.BOOLEAN: _as_truth,
    Kind.DATE: _as_seconds,
}


def _value_spelled(text: str) -> int | float | None:
    """The number or boolean that a library would have made of this text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for read in int, float:
        with suppress(ValueError):
            return read(text)
    return None


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind
    levels: tuple[str, ...] = ()  # of a category
    has_missing: bool = False  # in training

    @cached_property
    def _codes(self) -> dict[str, float]:
        return {level: float(code) for code, level in enumerate(self.levels)}

    @cached_property
    def usual_codes(self) -> dict[Any, float]:
        """Of the cells that need no thought: the levels, and if all are integers, those too."""
        if not all(map(_INTEGER.fullmatch, self.levels)):
            return self._codes
        return self._codes | {int(level): code for level, code in self._codes.items()}

    @cached_property
    def codes_by_value(self) -> dict[Any, float]:
        """For cells that lost their spelling: 10 finds "010", unless "10" is a level too."""
        return self._codes_by(_value_spelled)

    @cached_property
    def _codes_by_plain_text(self) -> dict[Any, float]:
        return self._codes_by(plain_text)

    def _codes_by(self, key_of: Callable[[str], Any]) -> dict[Any, float]:
        codes: dict[Any, float] = {}
        for level, code in self._codes.items():
            if (key := key_of(level)) is not None:
                codes[key] = UNSEEN if key in codes else code
        return codes

    def encode_cell(self, cell: Any) -> float:
        if type(cell) is str and cell in self._codes:
            return self._codes[cell]
        if is_missing(cell):
            return np.nan
        if self.kind is not Kind.CATEGORY:
            try:
                return _READERS[self.kind](cell)
            except (TypeError, ValueError, OverflowError):
                raise self._mismatch(repr(cell)) from None
        text = spell(cell)
        if text in self._codes:
            return self._codes[text]
        if (code := self._codes_by_plain_text.get(plain_text(text))) is not None:
            return code
        if isinstance(cell, str) and text.isdigit():  # as text, "010" and "10" differ
            return self._codes.get(f"{text}.0", self._codes.get(f"+{text}", UNSEEN))
        return self.codes_by_value.get(_value_spelled(text), UNSEEN)

    def encode(self, column: Column) -> NDArray[np.floating]:
        if isinstance(column, Numbers) and self.kind is not Kind.CATEGORY:
            values = column.values
            if (column.kind is Kind.DATE) != (self.kind is Kind.DATE) and not is_blank(column):
                raise self._mismatch(f"{column.kind}s")
            is_float = values.dtype in (np.float32, np.float64) and values.flags.aligned
            return values if is_float else values.astype(np.float64)
        coded = column.coded().without_spare_cells()
        if isinstance(column, Numbers) and self._looks_like_codes(coded.cells):
            raise InputError(
                f"Column {self.name!r} held text in training, but now holds numbers. "
                "Pass its levels, not their codes."
            )
        meanings = list(map(self.usual_codes.get, coded.cells))
        if None in meanings:  # a cell that no row uses is no fault, whatever it is
            for place in coded.in_use().tolist():
                if meanings[place] is None:
                    meanings[place] = self.encode_cell(coded.cells[place])
        return np.array([*meanings, np.nan], np.float64).take(coded.codes)

    def with_new_levels(self, column: Column) -> "Field":
        found = infer_field(self.name, column, is_category=True).levels
        new = tuple(level for level in found if self.encode_cell(level) == UNSEEN)
        if 0 < len(self.levels) <= MAX_BINS < len(self.levels) + len(new):
            raise InputError(
                f"Column {self.name!r} would pass {MAX_BINS} levels, and be encoded another way. "
                "Fit afresh, without warm_start."
            )
        return replace(self, levels=self.levels + new)

    def _looks_like_codes(self, numbers: list[Any]) -> bool:
        if self.codes_by_value or not self.levels:
            return False
        present = [number for number in numbers if not is_missing(number)][:MAX_BINS]
        return bool(present) and all(each in range(-1, len(self.levels) + 1) for each in present)

    def _mismatch(self, found: str) -> InputError:
        return InputError(
            f"Column {self.name!r} held {self.kind}s in training, but now holds {found}."
        )


def is_blank(column: Numbers) -> bool:
    values = column.values
    return values.dtype.kind == "f" and bool(np.isnan(values[:1]).all() and np.isnan(values).all())


def _kind_of_mixed(cells: list[Any]) -> Kind:
    """Numbers or dates with a few cells of text, such as "?" or "2.5", are still what they are."""
    if any(isinstance(cell, str) and cell[:1] == "0" and cell[1:2].isdigit() for cell in cells):
        return Kind.CATEGORY  # a leading zero marks a code
    for kind in Kind.NUMBER, Kind.DATE:
        with suppress(TypeError, ValueError, OverflowError):
            for cell in cells:
                _READERS[kind](cell)
            return kind
    return Kind.CATEGORY


def _kind_of_text(cells: list[Any]) -> Kind:
    """Libraries leave a CSV's dates as text. Only 2026-01-31 is taken, as it is never a code."""
    n_dates = 0
    with suppress(ValueError):
        for text in map(spell, cells):
            if _ISO_DATE.match(text):
                _as_seconds(text)  # refuses a day that does not exist
                n_dates += 1
            elif text.strip().lower() not in MISSING:
                return Kind.CATEGORY
        return Kind.DATE if n_dates else Kind.CATEGORY
    return Kind.CATEGORY


def infer_field(name: str, column: Column, is_category: bool) -> Field:
    if isinstance(column, Numbers) and not is_category:
        return Field(name, column.kind, has_missing=bool(np.isnan(column.values.min())))
    coded = column.coded()
    used = coded.in_use().tolist()
    cells = [coded.cells[place] for place in used if not is_missing(coded.cells[place])]
    has_missing = len(cells) < len(used) or bool(coded.codes.min() < 0)
    kind = Kind.CATEGORY
    if not (is_category or coded.is_categorical):
        kind = _kind_of_mixed(cells) if coded.may_be_numbers else _kind_of_text(cells)
    levels = sorted(set(map(spell, cells))) if kind is Kind.CATEGORY else []
    return Field(name, kind, tuple(levels), has_missing)
