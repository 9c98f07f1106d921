"""A source as pieces of UTF-8 text, in which every line ends in a line feed."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import webencodings

from hornbeam.data.files.arrays import is_utf8, windows
from hornbeam.data.files.limits import MAX_ROW_BYTES
from hornbeam.errors import InputError

_FEED, _RETURN = b"\n\r"
_HEAD_LINES = 1000
_HEAD_BYTES = 1 << 20
_FEWEST_HEAD_LINES = 10
_FILLED_LINE = re.compile(rb'[^\s,;|"].*\n')
JSON_ARRAY = re.compile(rb"\s*\[\s*\{")
_CURE = "If it is a table, name its encoding, such as --encoding windows-1252 or utf-16."


class Piece(NamedTuple):
    """Whole rows."""

    text: bytes
    line: int  # the first, counted from 1
    n_lines: int


def count_lines(text: bytes) -> int:
    return sum(int(np.count_nonzero(part == _FEED)) for part in windows(text))  # 8 × `bytes.count`


def _with_line_feeds(text: bytes) -> bytes:
    """Replacing one byte is ten times as fast as replacing two."""
    lone_returns = ((part[:-1] == _RETURN) & (part[1:] != _FEED) for part in windows(text, 1))
    if text[-1] == _RETURN or any(each.any() for each in lone_returns):
        return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text.replace(b"\r", b"")


def decoded(name: str, chunks: Iterable[bytes], label: str) -> Iterator[bytes]:
    decoder = webencodings.IncrementalDecoder(_encoding(label), errors="strict")
    line, ends_in_return, last = 1, False, b"\n"
    is_ready = False  # the text is UTF-8 already, and the decoder holds no half of a character
    for chunk in chain(chunks, [b""]):
        try:
            is_ready = is_ready and is_utf8(chunk)
            text = chunk if is_ready else decoder.decode(chunk, final=not chunk).encode()
            is_ready = decoder.encoding is webencodings.UTF8 and chunk.endswith(b"\n")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += len((error.object[: error.start] + b"?").splitlines()) - 1
            raise InputError(f"{name}, line {line}: this is not {label} text.\n{_CURE}") from None
        if text:
            text, ends_in_return = text[ends_in_return and text[0] == _FEED :], text[-1] == _RETURN
        if b"\r" in text:
            text = _with_line_feeds(text)
        if (place := text.find(b"\0")) >= 0:
            line += count_lines(text[:place])
            raise InputError(f"{name}, line {line} has a zero byte, as no text does.\n{_CURE}")
        line += count_lines(text)
        last = text[-1:] or last
        yield text
    if last != b"\n":
        yield b"\n"


def _encoding(label: str) -> webencodings.Encoding:
    """An encoding by its name on the web or in Python."""
    try:
        return webencodings.lookup(label) or webencodings.Encoding(label, _text_codec(label))
    except (LookupError, ValueError):
        raise InputError(f"--encoding {label} is not known; try utf-8 or windows-1252.") from None


def _text_codec(label: str) -> codecs.CodecInfo:
    "a".encode(label)  # refuses the likes of base64
    return codecs.lookup(label)


def peeked(name: str, chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first lines, which are the same for any size of chunk; and all of the text again."""
    text, end, n_lines = b"", 0, 0
    for chunk in chunks:
        text += chunk
        for line in _FILLED_LINE.finditer(text, end, text.rfind(b"\n") + 1):
            end, n_lines = line.end(), n_lines + 1
            if n_lines == _HEAD_LINES or (n_lines >= _FEWEST_HEAD_LINES and end > _HEAD_BYTES):
                return text[:end], chain([text], chunks)
        if len(text) > MAX_ROW_BYTES + _HEAD_BYTES:
            if end or JSON_ARRAY.match(text):  # which may be one line of any length
                return text[:end] or b"[{}", chain([text], chunks)
            raise InputError(f"{name} has no row within its first {MAX_ROW_BYTES:,} bytes.")
    return text, iter([text])


def pieces(
    name: str, chunks: Iterable[bytes], end_of_rows: Callable[[bytes], int], first_line: int = 1
) -> Iterator[Piece]:
    """The text from `first_line` on, cut where `end_of_rows` says that its last whole row ends."""
    line, rest = 1, b""
    for chunk in chunks:
        if line < first_line:
            *skipped, chunk = chunk.split(b"\n", first_line - line)
            line += len(skipped)
            if line < first_line:
                continue
        text = rest + chunk
        end = end_of_rows(text)
        text, rest = text[:end], text[end:]
        if text:
            yield Piece(text, line, n_lines := count_lines(text))
            line += n_lines
        if len(rest) > MAX_ROW_BYTES:
            raise InputError(
                f"{name}, line {line}: the row is longer than the limit of {MAX_ROW_BYTES:,} bytes"
                + ", or a quote is opened and not closed" * (b'"' in rest)
                + "."
            )
    if rest:
        raise unclosed_quote(name, line)


def unclosed_quote(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: a quote is opened and not closed.\n"
        'Close it, or write a quote inside a quoted cell twice: "5"" nail".'
    )
