"""Which line breaks of delimited text end a row, and which are inside a quoted cell."""

import pyarrow as pa

from hornbeam.data.files.arrays import count, matches, one_cell, windows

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
                start -= 1  # two in a row change nothing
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
    for part in windows(text, 2):
        if (padded := (part[1:-1] == _SPACE) & (part[2:] == _QUOTE)).any():
            before = part[:-2]
            if (padded & ((before == ord(separator)) | (before <= _SPACE))).any():
                return True
    return text.startswith(b' "')


def quotes_are_paired(text: bytes, separator: str) -> bool:
    """Two stray quotes would make one cell of all the rows between them."""
    ends = rf"\x{ord(separator):02x}\n"
    cell = rf'( *"([^"]|"")*" *|[^"{ends}][^{ends}]*|)'
    whole = one_cell(text, pa.large_binary())
    return bool(count(matches(whole, f"^{cell}([{ends}]{cell})*$")))
