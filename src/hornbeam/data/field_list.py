"""A schema's fields. A wide table's are nearly all numbers, and are made only if they are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hornbeam.data.fields import Field
from hornbeam.data.kinds import Kind


@dataclass(frozen=True)
class FieldList(Sequence[Field]):
    has_missing: bytes  # a flag for each column
    given_names: tuple[str, ...] | None  # if None, the columns are called x0, x1…
    others: dict[int, Field] = field(default_factory=dict, hash=False)  # not numbers, by position

    @classmethod
    def of(cls, fields: Sequence[Field], has_names: bool) -> "FieldList":
        if isinstance(fields, FieldList):
            return fields
        return cls(
            bytes(bool(each.has_missing) for each in fields),
            tuple(each.name for each in fields) if has_names else None,
            {index: each for index, each in enumerate(fields) if each.kind is not Kind.NUMBER},
        )

    @cached_property
    def names(self) -> list[str]:
        return list(self.given_names or map(default_name, range(len(self))))

    @cached_property
    def _all(self) -> tuple[Field, ...]:
        return tuple(
            self.others.get(index) or Field(name, Kind.NUMBER, (), bool(self.has_missing[index]))
            for index, name in enumerate(self.names)
        )

    def __len__(self) -> int:
        return len(self.has_missing)

    def __getitem__(self, index: Any) -> Any:
        return (type(index) is int and self.others.get(index)) or self._all[index]

    def __iter__(self) -> Iterator[Field]:
        return iter(self._all)


def default_name(index: int) -> str:
    return f"x{index}"
