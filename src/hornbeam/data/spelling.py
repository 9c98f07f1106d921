"""Names and levels as text: comparing them, and listing them in a message."""

import difflib
import unicodedata
from collections.abc import Iterable


def plain_text(text: str) -> str:
    """Text without what people and programs change in passing: padding, case and Unicode form."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def plain_name(name: str) -> str:
    """The same for a column called Order Date or order_date."""
    return " ".join(plain_text(name).replace("_", " ").split())


def matched(wanted: Iterable[str], present: list[str]) -> dict[str, str]:
    """The names that are there: exactly, or else in just one other spelling."""
    asked, spare = dict.fromkeys(wanted), dict[str, list[str]]()
    found = {name: name for name in present if name in asked}
    if len(found) < len(asked):
        for name in (name for name in present if name not in found):
            spare.setdefault(plain_name(name), []).append(name)
        for name in asked:
            if name not in found and len(alike := spare.pop(plain_name(name), [])) == 1:
                found[name] = alike[0]
    return found


def listed(names: Iterable[object], most: int = 8) -> str:
    shown = [repr(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def absent_columns(file: str, present: list[str], absent: list[str], reason: str) -> str:
    by_case = {each.lower(): each for each in present}
    close = difflib.get_close_matches(absent[0].lower(), by_case, 1, cutoff=0.75)
    is_numbered = present[-1:] == [f"column_{len(present)}"]
    hint = (
        f"Is it {by_case[close[0]]!r}?"
        if close and not is_numbered
        else f"It has {listed(present)}."
    )
    return f"{file} has no column {listed(absent)}, which {reason}. {hint}"
