"""What a user can say about a file that does not say it itself."""

from dataclasses import dataclass

from hornbeam.errors import InputError

_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}  # awkward to type in a shell


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    sheet: str | None = None
    header: bool | None = None

    def __post_init__(self) -> None:
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
                raise InputError(f"--separator must be one character or 'tab', not {separator!r}.")
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"--date-order must be dmy or mdy, not {self.date_order!r}.")
