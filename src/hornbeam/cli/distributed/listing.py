"""The files that a folder or a glob stands for."""

import glob
import re
from pathlib import Path

from hornbeam.cli.output import note
from hornbeam.cli.paths import check_destination
from hornbeam.data.phrases import counted
from hornbeam.errors import InputError

_TABLE = re.compile(r".*\.(csv|tsv|txt|jsonl|ndjson|parquet|parq|pq)(\.gz)?", re.IGNORECASE)


def _natural(path: Path) -> list[str]:
    """So that part 2 comes before part 10."""
    return [each.zfill(30) if each.isdecimal() else each for each in re.split(r"(\d+)", str(path))]


def _tables_in(folder: Path) -> list[Path]:
    """Names that start with . or _ are a writer's own records, such as _SUCCESS."""
    files = [
        each
        for each in folder.rglob("*")
        if each.is_file() and not any(part[0] in "._" for part in each.relative_to(folder).parts)
    ]
    if others := sorted(each for each in files if not _TABLE.fullmatch(each.name)):
        note(f"Passed over {counted(len(others), 'file')} of no table format, such as {others[0]}.")
    if keyed := [
        part for each in files for part in each.relative_to(folder).parts[:-1] if "=" in part
    ]:
        note(f"The names of folders, such as {keyed[0]}, are not read as columns.")
    return sorted(set(files) - set(others))


def list_files(table: str, *outputs: Path | None) -> list[str]:
    """In order, and absolute: the workers must find them at the same paths."""
    if table == "-":
        raise InputError("Workers cannot read standard input. Give a file, a folder or a glob.")
    matches = [table] if Path(table).exists() else glob.glob(table, recursive=True)  # noqa: PTH207
    found = [_tables_in(each) if each.is_dir() else [each] for each in map(Path, matches)]
    files = sorted({each.absolute() for group in found for each in group}, key=_natural)
    if not files:
        raise InputError(f"There is no CSV or Parquet file at {table}.")
    for output in filter(None, outputs):
        check_destination(output, *files)
    return list(map(str, files))


def home_of(table: str) -> Path:
    """The folder that a glob searches, or else the folder or file itself."""
    path = Path(table).absolute()
    while not path.exists():
        path = path.parent
    return path.resolve()
