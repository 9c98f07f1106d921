"""Table files as people save or type them, read into Arrow tables and written back."""

from hornbeam.data.files.opening import NoRows, OpenTable, open_table
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.reading import read_blocks, read_file, read_rows
from hornbeam.data.files.table_file import TableFile
from hornbeam.data.files.writing import is_parquet, write_table, writing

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
    "write_table",
    "writing",
]
