"""The schema of an array of numbers with no gaps, made at once however many columns it has."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

from hornbeam.data.fields import Field
from hornbeam.data.kinds import Kind
from hornbeam.data.schema import Schema

_FEW_COLUMNS = 1000


class _Fields(Sequence[Field]):
    """They are made when first read: for a sparse table that can take longer than a fit."""

    def __init__(self, count: int) -> None:
        self._count = count

    @cached_property
    def _all(self) -> tuple[Field, ...]:
        return tuple(Field(f"x{index}", Kind.NUMBER) for index in range(self._count))

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._all[index]

    def __iter__(self) -> Iterator[Field]:
        return iter(self._all)


class _WideSchema(Schema):
    @cached_property
    def categories(self) -> list[int]:
        return []

    @cached_property
    def is_numeric(self) -> bool:
        return True


@lru_cache(maxsize=4)
def plain_schema(n_columns: int) -> Schema:
    fields: Any = _Fields(n_columns)
    return Schema(tuple(fields), False) if n_columns <= _FEW_COLUMNS else _WideSchema(fields, False)
