"""The options with which `fit`, `compare` and `evaluate` ask their question of a table."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from typer import Option

from hornbeam.errors import InputError


class Task(StrEnum):
    CLASSIFY = "classify"
    REGRESS = "regress"


Target = Annotated[str, Option(metavar="COL", help="The column to predict.")]
GivenTask = Annotated[Task | None, Option(help="Default: inferred from the target.")]
Group = Annotated[
    str | None, Option(metavar="COL", help="Rows that belong together, such as a customer's.")
]
Time = Annotated[
    str | None, Option(metavar="COL", help="Dates or numbers: predict later rows from earlier.")
]


@dataclass(frozen=True)
class Request:
    target: str
    task: Task | None
    weight: str | None
    group: str | None
    time: str | None
    categorical: list[str]
    ignore: list[str]
    use: list[str]

    def __post_init__(self) -> None:
        if self.group and self.time:
            raise InputError(
                "Give --group or --time, not both: --group if you will predict for new groups, "
                "--time if for later rows."
            )
        for option in "weight", "group", "time":
            if getattr(self, option) == self.target:
                raise InputError(f"--{option} and --target both name {self.target!r}.")
        if both := [name for name in self.use if name in self.ignore]:
            raise InputError(f"--use and --ignore both name {both[0]!r}.")

    def columns_by_option(self) -> dict[str, list[str]]:
        one = {name: getattr(self, name) for name in ("target", "weight", "group", "time")}
        many = {name: getattr(self, name) for name in ("categorical", "ignore", "use")}
        return {name: [column] for name, column in one.items() if column} | many
