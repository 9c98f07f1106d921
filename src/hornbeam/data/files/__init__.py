"""Table files as people save or type them, read into Arrow tables and written back."""

from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.reading import read_table
from hornbeam.data.files.reading import read_table as read_file
from hornbeam.data.files.table_file import TableFile
from hornbeam.data.files.writing import is_parquet, write_table

__all__ = ["ReadOptions", "TableFile", "is_parquet", "read_file", "read_table", "write_table"]
