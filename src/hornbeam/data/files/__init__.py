"""Table files as people save or type them, read into Arrow tables and written back.

A file passes through four stages, each led by the first module named:

1. Bytes to blocks of cells: `formats`, `source`, then `text`, `layout`, `quotes` and `delimited`;
   or `workbook`, `sheets`, `archive` and `span`; or `json_records`; or `parquet`.
2. Which rows are data: `body`, with `heading` above it and `totals` within and below it.
3. Cells to types: `reading`, `columns`, then `plain` for what a program wrote, or else `numbers`,
   `dates`, `serials` and `booleans`, with `conventions` to settle 1,234 and 03/04/2026.
4. Results to a file: `writing`.
"""

from hornbeam.data.files.opening import NoRows, OpenTable, open_table
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.reading import read_blocks, read_file, read_rows
from hornbeam.data.files.table_file import TableFile
from hornbeam.data.files.writing import is_parquet, writing

__all__ = [
    "NoRows",
    "OpenTable",
    "ReadOptions",
    "TableFile",
    "is_parquet",
    "open_table",
    "read_blocks",
    "read_file",
    "read_rows",
    "writing",
]
