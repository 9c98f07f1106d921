"""Words that stand for a value, in lower case."""

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import only_where, texts

# Missing only among numbers, dates or booleans: "NA" is also a region, and "None" a class.
MISSING = (
    *("na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "nat", "null", "(null)", r"\n"),
    *("none", "nil", "missing", "?", ".", "..", "...", "-", "--", "---", "–", "—"),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)


def read_booleans(cells: pa.Array, *, expected: bool) -> pa.Array:
    """Null where a cell is no boolean. A single letter or digit is one only if `expected`."""
    true = ("true", "yes", "t", "y", "1", "1.0") if expected else ("true", "yes")
    false = ("false", "no", "f", "n", "0", "0.0") if expected else ("false", "no")
    return only_where(pc.is_in(cells, texts(*true, *false)), pc.is_in(cells, texts(*true)))
