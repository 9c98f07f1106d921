"""Users' text, made printable and short enough to fit."""

import unicodedata
from itertools import accumulate

_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling of Persian and of emoji
_LONGEST = 400  # characters; marks have no width, so width alone would not bound a text


def printable(text: object) -> str:
    r"""On one line, with control characters spelled out.

    >>> print(printable("价格\n\x00"))
    价格\n\x00
    """
    return "".join(each if _is_shown(each) else repr(each)[1:-1] for each in str(text))


def _is_shown(character: str) -> bool:
    is_space = unicodedata.category(character) == "Zs"
    return character.isprintable() or is_space or character in _JOINERS


def shortened(text: object, most: int) -> str:
    """At most so many characters. The middle goes, as long names often differ only at the end.

    >>> shortened("satisfaction_with_service_2026", 16)
    'satisfacti…_2026'
    """
    text, n_last = str(text), most // 3
    if len(text) <= most:
        return text
    return f"{text[: most - n_last - 1].rstrip()}…{text[len(text) - n_last :].lstrip()}"


def width_of(text: str) -> float:
    """In ems, and generously, because an SVG is shown in the reader's font."""
    return sum(map(_character_width, text))


def _character_width(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "MWmw@%…—":
        return 1.0
    if character in " .,:;'|!()[]{}-fijlrtI":
        return 0.38
    return 0.75 if character.isupper() or character in "<=>+#&≤" else 0.63


def abridged(text: object, ems: float) -> str:
    """Printable, and no wider than this."""
    whole = printable(shortened(text, _LONGEST))
    text, most = whole, min(len(whole), int(3 * ems))
    while width_of(text) > ems and most > 1:
        text, most = shortened(whole, most), most - 1
    return text


def wrapped(text: str, ems: float) -> list[str]:
    """On one line if it fits, and otherwise on two.

    >>> wrapped("colour in {amber, green}", 10)
    ['colour in {amber,', 'green}']
    """
    text = printable(shortened(text, _LONGEST))
    if width_of(text) <= ems:
        return [text]
    end = sum(width <= ems for width in accumulate(map(_character_width, text)))
    space = text.rfind(" ", end // 2, end + 1)
    end = space if space > 0 else end
    return [text[:end], abridged(text[end:].lstrip(), ems)]
