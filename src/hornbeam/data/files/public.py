"""`hornbeam.read_table`"""

import os
import re
import warnings
from collections.abc import Iterable

import pyarrow as pa

from hornbeam.data.files.arrays import is_text, trimmed
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.reading import read_file
from hornbeam.data.files.stored import as_text
from hornbeam.data.kinds import Kind
from hornbeam.data.spelling import absent_columns
from hornbeam.errors import InputError


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    missing: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
) -> pa.Table:
    """Read a table file as the command line does: CSV and its kin, xlsx, JSON Lines or Parquet.

    Whatever was skipped or decided along the way is a `UserWarning`. A file that can be read in two
    ways is an `InputError`, which names the parameter that settles it.

    Parameters
    ----------
    path : str or path
        The file, which may be gzipped. "-" is standard input.
    sheet : str or int, optional
        A workbook's sheet, by its name or its number from 1. The default is the largest.
    header : bool, optional
        Whether there is a row of column names. By default the cells decide.
    separator : str, optional
        One character. By default, whichever gives rows of one width.
    encoding : str, optional
        Of text that is not UTF-8 and has no byte-order mark.
    decimal : {".", ","}, optional
        The decimal mark, where cells such as 1,234 leave it open.
    date_order : {"dmy", "mdy"}, optional
        Where cells such as 03/04/2026 leave it open.
    missing : str or list of str, optional
        Further words for a missing cell, such as "-999".
    categorical : str or list of str, optional
        Columns to keep as text, whatever they look like.

    Returns
    -------
    pyarrow.Table
        Every estimator takes it as it is. `.to_pandas()` and `polars.DataFrame(table)` convert it.
    """
    words, codes = (
        [each] if isinstance(each, str) else list(each) for each in (missing, categorical)
    )
    title = None if sheet is None else str(sheet)
    try:
        options = ReadOptions(
            encoding, separator, decimal, date_order, tuple(map(str, words)), title, header
        )
        file = read_file(path, options, kinds=dict.fromkeys(codes, Kind.CATEGORY))
    except InputError as error:
        raise InputError(_reworded(str(error))) from None
    table = file.table
    if absent := [name for name in codes if name not in file.names]:
        raise InputError(absent_columns(file.name, file.names, absent, "categorical names"))
    for place in map(file.names.index, codes):
        if not is_text(table[place].type):
            table = table.set_column(place, file.names[place], trimmed(as_text(table[place])))
    for note in file.notes:
        warnings.warn(_reworded(note), stacklevel=2)
    return table


def _reworded(message: str) -> str:
    """With the command line's options written as this function's parameters."""

    def parameter(option: re.Match[str]) -> str:
        return option[1].replace("-", "_") + (f'="{option[2]}"' if option[2] else "")

    message = message.replace("--no-header", "header=False").replace("--header", "header=True")
    names = "sheet|separator|encoding|decimal|date-order|missing"
    return re.sub(rf"--({names})(?: ([.,]|dmy|mdy|windows-1252)(?!\S))?", parameter, message)
