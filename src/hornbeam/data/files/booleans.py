"""Text to booleans."""

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import only_where, texts
from hornbeam.data.words import FALSE, TRUE


def read_booleans(cells: pa.Array, *, expected: bool) -> pa.Array:
    """Null where a cell is no boolean. A single letter or digit is one only if `expected`."""
    true, false = (TRUE, FALSE) if expected else (TRUE[:2], FALSE[:2])
    return only_where(pc.is_in(cells, texts(*true, *false)), pc.is_in(cells, texts(*true)))
