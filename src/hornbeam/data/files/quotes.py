"""Which line breaks of delimited text end a row, and which are inside a quoted cell."""

import numpy as np
import pyarrow as pa

from hornbeam.data.files.arrays import count, matches

_QUOTE, _SPACE, _NEWLINE = b'" \n'


def end_of_rows(text: bytes, separator: str) -> int:
    """Where the last whole row ends, in text that begins with a row.

    A quote at the start of a cell opens it, or closes one that is open. After any other lone quote
    no cell is open, whether it closed one or meant inches. So only the text since then matters.
    """
    stop = len(text)
    while stop > 0:
        toggles, start = [], stop
        while (start := text.rfind(b'"', 0, start)) >= 0:
            if start and text[start - 1] == _QUOTE:
                text, start = text[:stop].replace(b'""', b"  "), start + 1
            elif _starts_a_cell(text, start, separator):
                toggles.append(start)
            else:
                break
        bounds = [start + 1, *reversed(toggles), stop]
        for opened in reversed(range(1, len(bounds), 2)):
            if end := text.rfind(b"\n", bounds[opened - 1], bounds[opened]) + 1:
                return end
        stop = start
    return 0


def _starts_a_cell(text: bytes, place: int, separator: str) -> bool:
    while place and text[place - 1] == _SPACE != ord(separator):
        place -= 1
    return not place or text[place - 1] in (_NEWLINE, ord(separator))


def has_padded_quote(text: bytes, separator: str) -> bool:
    """Whether a quote may follow padding, where pyarrow would take it for part of the cell."""
    data = np.frombuffer(text, np.uint8)
    spaces = np.flatnonzero((data[:-1] == _SPACE) & (data[1:] == _QUOTE))
    return bool(np.isin(data[spaces - 1], (ord(separator), _SPACE, _NEWLINE)).any())


def quotes_are_paired(text: bytes, separator: str) -> bool:
    """Two stray quotes would make one cell of all the rows between them."""
    ends = rf"\x{ord(separator):02x}\n"
    cell = rf'( *"([^"]|"")*" *|[^"{ends}][^{ends}]*|)'
    offsets = pa.py_buffer(np.array([0, len(text)], np.int64))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(text)])
    return bool(count(matches(whole, f"^{cell}([{ends}]{cell})*$")))
