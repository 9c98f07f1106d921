"""The target column of a file: whether it holds classes, and how they are spelled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam.cli.output import note
from hornbeam.data.columns import read_column
from hornbeam.data.fields import Field, infer_field, spell
from hornbeam.data.files import TableFile
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import UNSEEN
from hornbeam.data.phrases import counted
from hornbeam.data.words import FALSE, MISSING, TRUE
from hornbeam.errors import InputError

MAX_NUMBERED_CLASSES = 10
_MANY_CLASSES = 30
_MIN_ROWS_PER_CLASS = 3


def _has_none_as_an_answer(file: TableFile, name: str) -> bool:
    """Beside "yes" and "no", "none" is a third class. Beside "True" and "False" it is missing."""
    spelled = file.spelled(name)
    if not (pa.types.is_boolean(file.table[name].type) and pa.types.is_string(spelled.type)):
        return False
    words = {cell.lower() for cell in spelled.drop_null().unique().to_pylist()}
    return "none" in words and bool(words & {"yes", "no"})


def read_target(file: TableFile, name: str) -> tuple[Field, NDArray[np.float64]]:
    """The column's own kind, and its values as numbers or as codes."""
    column = file.table[name]
    if _has_none_as_an_answer(file, name):
        column = file.spelled(name)
    cells = read_column(column, f"Column {name!r}")
    field = infer_field(name, cells, is_category=False)
    if field.kind is Kind.DATE:
        raise InputError(f"{file.name}: the target {name!r} holds dates, not numbers or classes.")
    return field, field.encode(cells).astype(np.float64)


def holds_classes(field: Field, values: NDArray[np.float64]) -> tuple[bool, str]:
    """Whether a target looks like classes, and what it holds that says so."""
    if len(field.levels) > max(_MANY_CLASSES, len(values) / _MIN_ROWS_PER_CLASS):
        raise InputError(
            f"The target {field.name!r} has {len(field.levels):,} distinct texts "
            f"in {len(values):,} rows, such as {field.levels[0]!r}.\n"
            "For a quantity pass --task regress, or if they really are classes, --task classify."
        )
    if field.kind is not Kind.NUMBER:
        return True, "text" if field.kind is Kind.CATEGORY else "booleans"
    distinct = np.unique(values)
    are_few = len(distinct) <= min(MAX_NUMBERED_CLASSES, len(values) / _MIN_ROWS_PER_CLASS)
    if len(distinct) == 2 or (are_few and (distinct == distinct.round()).all()):
        return True, f"only {counted(len(distinct), 'distinct number')}"
    return False, counted(len(distinct), "distinct number")


def spelled_classes(
    file: TableFile, name: str, values: NDArray[Any], rows: NDArray[np.intp]
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The sorted classes, each in its commonest spelling, and the place of each of `rows`."""
    spelled = read_column(file.spelled(name), name).coded()
    cells = spelled.codes[rows]
    _, codes = np.unique(values[rows], return_inverse=True)
    pairs, counts = np.unique(codes * len(spelled.cells) + cells, return_counts=True)
    commonest: dict[int, Any] = {}
    for pair in pairs[np.argsort(-counts, kind="stable")].tolist():
        code, cell = divmod(pair, len(spelled.cells))
        commonest.setdefault(code, spelled.cells[cell])
    names = [str(commonest[code]) for code in range(len(commonest))]
    classes, places = np.unique(_as_python_reads(names), return_inverse=True)
    return classes, places[codes].astype(np.float64)


def _as_python_reads(names: list[str]) -> NDArray[Any]:
    """Booleans or whole numbers if Python would spell them just so, and otherwise text."""
    readers: list[Callable[[str], Any]] = [int, lambda name: float(int(float(name))), "True".__eq__]
    for read in readers:
        with suppress(ValueError, OverflowError):
            labels = np.array([read(name) for name in names])
            if labels.dtype != object and list(map(str, labels.tolist())) == names:
                return labels
    return np.array(names, dtype=object)


def known_classes(file: TableFile, name: str, classes: NDArray[Any]) -> NDArray[np.float64]:
    """Each row's place among a model's classes: NaN if it has no class, and -1 for a new one."""
    field = Field(name, Kind.CATEGORY, tuple(map(spell, classes.tolist())))
    loosely: dict[str, float] = {}
    for code, level in enumerate(field.levels):
        for words in TRUE, FALSE:
            loosely |= dict.fromkeys(words, code) if level.lower() in words else {}

    def place(cell: Any) -> float:
        code, word = field.encode_cell(cell), spell(cell).lower()
        return loosely.get(word, np.nan if word in MISSING else UNSEEN) if code == UNSEEN else code

    spelled = read_column(file.table[name], name).coded()
    places = np.array([*map(place, spelled.cells), np.nan])[spelled.codes]
    if n_new := (places == UNSEEN).sum():
        row = int((places == UNSEEN).argmax())
        first = f"{file.place(row)} ({spelled.cells[spelled.codes[row]]!r:.40})"
        note(f"Counted as wrong {counted(n_new, 'row')} of an unknown class, first at {first}.")
    return places
