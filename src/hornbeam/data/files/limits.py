"""Sizes past which a file is refused, before it has cost much time or memory."""

from hornbeam.errors import InputError

MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 10_000_000
MAX_ROW_BYTES = 16_000_000

_MAX_EXPANSION = 250  # tables pack by 3 to 30 times, and deflate can reach 1,000
_ALWAYS_FINE = 64_000_000


def is_absurd(unpacked_bytes: int, stored_bytes: int) -> bool:
    return unpacked_bytes > max(_ALWAYS_FINE, _MAX_EXPANSION * stored_bytes)


def require_few_columns(name: str, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"{name} has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
