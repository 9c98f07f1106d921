"""Feed the reader damaged files, under a cap on memory and on the time for each.

Run `python tests/fuzz_reader.py FIRST_SEED N_FILES`. Anything but a table or an InputError ends it.
"""

import gzip
import io
import os
import random
import re
import resource
import signal
import sys
import tempfile
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from table_files import FORMATS, random_table

from hornbeam.data.files import (
    ReadOptions,
    formats,
    open_table,
    read_blocks,
    read_file,
    writing,
)
from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError

_MEMORY_BYTES = 4 << 30
_CPU_SECONDS = 10
_TOKENS = (
    *'"\n\r,;\t |{}[]:\\#%$(-+.e<>/&\0\x1f\ufeff\xa0年０',
    *('""', "sep=", "Total", "NaN", "null", "inf", "1e999", "1e-999%", "0x1", "9" * 30, "-1", "0"),
    *("1,234", "1.234", "03/04/2026", "0000-00-00", "9999-12-31 23:59-99", "\\ud800", "[[[" * 40),
    *("XFD1048576", "A0", "4294967295", "# ", "column_1"),
)


def _mutated(rng, content):
    for _ in range(rng.choice([1, 1, 1, 1, 2, 2, 4, 20])):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([0, 0, 0, 1, 1, 4, 50, len(content)])
        token = rng.choice(_TOKENS).encode()
        if rng.random() < 0.3 and (words := list(re.finditer(rb"[\w.]+", content))):
            start, stop = rng.choice(words).span()
        patches = token, token, token * rng.choice([3, 300]), b"", content[start:stop][:999] * 3
        if rng.random() < 0.3:  # keeps the offsets of a binary format
            stop, patches = start + 1, [rng.randbytes(1)]
        content = content[:start] + rng.choice(patches) + content[stop:]
    return content


def _damaged(rng, content):
    """A packed file mostly gets a right checksum, or nothing past that would be tried."""
    if rng.random() < 0.1:
        return _mutated(rng, content)
    if content.startswith(b"\x1f\x8b"):
        return gzip.compress(_mutated(rng, gzip.decompress(content)))
    if not content.startswith(b"PK"):
        return _mutated(rng, content)
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(new := io.BytesIO(), "w") as zip_,
    ):
        chosen = rng.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 10])
        for name in old.namelist():
            zip_.writestr(name, _mutated(rng, old.read(name)) if name == chosen else old.read(name))
    return new.getvalue()


def _try(rng, path):
    options = ReadOptions(
        decimal=rng.choice([None, None, ".", ","]),
        date_order=rng.choice([None, "dmy"]),
        header=rng.choice([None, None, None, True, False]),
        separator=rng.choice([None] * 9 + ["space", ","]),
        missing=rng.choice([(), (), ("-1",)]),
    )
    file = read_file(path, options, needs=rng.choice([(), ["price"]]))
    file.table.validate(full=True)
    assert len(file.lines) == len(file.table) > 0
    with suppress(InputError), writing(os.devnull) as writer:
        writer.write(file.table)
    kinds = {name: rng.choice([kind] * 20 + [*Kind]) for name, kind in file.kinds.items()}
    with open_table(path, options) as table:
        for block in read_blocks(table, kinds, file.blanks, rng.choice([7, 1000])):
            for name in block.names:
                assert len(block.spelled(name)) == len(block.lines)


def fuzz(first_seed, n_files, path):
    rng = random.Random(0)
    samples = [save(rng, random_table(rng, n_rows))[0] for save in FORMATS for n_rows in (3, 8, 30)]
    samples += [FORMATS[0](rng, random_table(rng, n_rows))[0] for n_rows in (3, 5, 9, 20, 1100)]
    samples += [b"1.5  2\n3 4\n", b"a\n1\n\n2\n", b'[{"a": {"b": [1]}}, {"a": 2.5}]', b"a,b\n"]
    outcomes = Counter()
    for seed in range(first_seed, first_seed + n_files):
        rng = random.Random(seed)
        path.write_bytes(_damaged(rng, rng.choice(samples)))
        formats.CHUNK_BYTES = rng.choice([500, 1 << 22])
        print(seed, end="\r", file=sys.stderr, flush=True)
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)  # kills, even inside a library
        try:
            _try(rng, path)
            outcomes["read"] += 1
        except InputError:
            outcomes["refused"] += 1
    return outcomes


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    with tempfile.TemporaryDirectory() as folder:
        tally = fuzz(int(sys.argv[1]), int(sys.argv[2]), Path(folder, "table"))
    print(tally["read"], "read,", tally["refused"], "refused")
