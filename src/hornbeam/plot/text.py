"""Users' text in a plot: never a formula, short enough to fit, and in a font that has it."""

import unicodedata
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams

_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling of Persian and of emoji
_LAST_RESORT = "Last Resort"  # has a box for every character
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


def fitted(text: object, ems: float) -> str:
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
    text = fitted(text, 2 * ems)
    if width_of(text) <= ems:
        return [text]
    end = max(at for at in range(len(text)) if width_of(text[:at]) <= ems)
    space = text.rfind(" ", end // 2, end + 1)
    end = space if space > 0 else end
    return [text[:end], fitted(text[end:].lstrip(), ems)]


def literal(*texts: str) -> dict[str, Any]:
    """The properties with which matplotlib shows these texts just as they are."""
    families = list(rcParams["font.family"])
    own_font = font_manager.findfont(font_manager.FontProperties(family=families))
    lacking = set(map(ord, "".join(texts))) - _characters_in(own_font)
    for family, path in _installed_fonts() if lacking else ():
        if found := lacking & _characters_in(path):
            families.append(family)
            lacking -= found
        if not lacking:
            break
    return {"parse_math": False, "usetex": False, "fontfamily": families}


@cache
def _characters_in(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # matplotlib's list of fonts outlives their files
        return frozenset()


def _installed_fonts() -> list[tuple[str, str]]:
    """A file of each upright family: sans-serif ones first, and of those, simplified Chinese."""
    paths = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight in (400, 500) and _LAST_RESORT not in font.name
    }
    order = sorted(paths, key=lambda name: ("Sans" not in name, "Mono" in name, "SC" not in name))
    return [(name, paths[name]) for name in order]
