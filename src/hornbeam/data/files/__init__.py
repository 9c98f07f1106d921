"""Table files as people save or type them, read into Arrow tables and written back."""

from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.reading import OpenTable, open_table, read_file
from hornbeam.data.files.table_file import TableFile
from hornbeam.data.files.writing import is_parquet, write_table, writing

__all__ = [
    "OpenTable",
    "ReadOptions",
    "TableFile",
    "is_parquet",
    "open_table",
    "read_file",
    "write_table",
    "writing",
]
