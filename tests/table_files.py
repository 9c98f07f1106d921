"""Random tables, and the many ways in which people save them."""

import csv
import gzip
import io
import json
from datetime import datetime, timedelta

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

TEXTS = (
    "Köln",
    "北京",
    "a, b",
    'say "x"',
    "two\nlines",
    "x\n\n\ny",
    '5" nail',
    "a;b",
    "NA",
    '"',
    "=1",
)


def random_table(rng, n_rows):
    """Columns of Python values. The first two rows leave no type or convention in doubt."""
    start = datetime(2026, 3, 25, 17, 30)
    draws = {
        "price": (0.5, lambda: round(rng.uniform(-9999, 9999), rng.randrange(5))),
        "count": (1_234_567, lambda: rng.randrange(-(10**5), 10**5)),
        "gift": (True, lambda: rng.random() < 0.5),
        "when": (start, lambda: start + timedelta(minutes=rng.randrange(10**7))),
        "town": ("Oslo", lambda: rng.choice(TEXTS)),
        "code": ("007", lambda: f"{rng.randrange(200):03}"),
    }
    table = {}
    for name in rng.sample(sorted(draws), len(draws)):
        first, draw = draws[name]
        gaps = 0 if name == "count" else rng.choice([0, 0.3])
        table[name] = [first] * 2 + [
            None if rng.random() < gaps else draw() for _ in range(n_rows - 2)
        ]
    return table


def as_delimited(rng, table):
    """The bytes of a file in a random style, and the line on which each row starts."""
    separator, decimal = rng.choice(",;\t|"), rng.choice(".,")
    grouping = rng.choice(["", ","])
    dates = rng.choice(["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y %X"])
    truths, gap = rng.choice([("FALSE", "TRUE"), ("no", "yes")]), rng.choice(["", "NA", "#N/A"])
    padding = rng.choice(["", "", " "])

    def spell(name, cell):
        if cell is None:
            return "" if name in ("town", "code") else gap
        if isinstance(cell, bool):
            return truths[cell]
        if isinstance(cell, int | float):
            marks = str.maketrans(".,", ".," if decimal == "." else ",.")
            return f"{cell:{grouping}}".translate(marks) + padding
        return cell.strftime(dates) if isinstance(cell, datetime) else cell

    stream, lines, line = io.StringIO(), [], 1
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(stream, delimiter=separator, quoting=quoting, lineterminator="\n")
    trailing, empty_rows = [""] * rng.choice([0, 0, 2]), rng.choice([0, 0.05])

    def write(cells):
        nonlocal line
        writer.writerow(cells)
        line += 1 + "".join(cells).count("\n")

    for title in rng.choice([[], [["Orders"], []], [["# from the shop"]]]):
        write(title)
    write([*table, *trailing])
    for row in zip(*table.values(), strict=True):
        if rng.random() < empty_rows:
            write(rng.choice([[], [""] * len(table), [""] * 9]))
        lines.append(line)
        write([*map(spell, table, row), *trailing])
    text = stream.getvalue()[: rng.choice([-1, None])].replace(
        "\n", rng.choice(["\n", "\r\n", "\r"])
    )
    content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    return gzip.compress(content, mtime=0) if rng.random() < 0.2 else content, lines


def as_json_lines(rng, table):
    omits_nulls, escapes = rng.random() < 0.5, rng.random() < 0.5
    rows = [
        {
            name: cell
            for name, cell in zip(table, row, strict=True)
            if cell is not None or not omits_nulls
        }
        for row in zip(*table.values(), strict=True)
    ]
    lines = (json.dumps(row, default=datetime.isoformat, ensure_ascii=escapes) for row in rows)
    return "\n".join(lines).encode(), list(range(1, len(rows) + 1))


def workbook(change=lambda book: None, **sheets):
    """The bytes of an xlsx file, with the given rows on each sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def as_workbook(rng, table):
    def keep_as_text(book):
        for cell in (cell for row in book.active for cell in row if cell.value == "=1"):
            cell.data_type = "s"

    above = rng.choice([[], [["Orders"], []]])
    rows = list(zip(*table.values(), strict=True))
    content = workbook(keep_as_text, orders=[*above, list(table), *rows])
    return content, list(range(len(above) + 2, len(above) + 2 + len(rows)))


def as_parquet(rng, table):
    stored, stream = pa.table(table), io.BytesIO()
    compression = rng.choice(["none", "snappy"])
    pq.write_table(stored, stream, row_group_size=rng.choice([7, 1000]), compression=compression)
    return stream.getvalue(), list(range(1, len(stored) + 1))


FORMATS = as_delimited, as_json_lines, as_workbook, as_parquet
