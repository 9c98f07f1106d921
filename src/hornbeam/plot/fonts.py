"""Showing users' text as it is: never as a formula, and in a font that has its characters."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams

_LAST_RESORT = "Last Resort"  # has a box for every character
_UNREADABLE = OSError, RuntimeError  # a font's file is gone, or of a kind that matplotlib lacks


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
    with suppress(*_UNREADABLE):
        return frozenset(font_manager.get_font(path).get_charmap())
    return frozenset()


def _installed_fonts() -> Iterator[tuple[str, str]]:
    """matplotlib lists the fonts once, on first use, so one installed since is looked for last."""
    yield from _listed_fonts()
    listed = {font.fname for font in font_manager.fontManager.ttflist}
    if unlisted := sorted(_system_fonts() - listed):
        for path in unlisted:
            with suppress(*_UNREADABLE):
                font_manager.fontManager.addfont(path)
        yield from _listed_fonts()


@cache
def _system_fonts() -> frozenset[str]:
    return frozenset(font_manager.findSystemFonts())


def _listed_fonts() -> list[tuple[str, str]]:
    """A file of each upright family: sans-serif ones first, and of those, simplified Chinese."""
    paths = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight in (400, 500) and _LAST_RESORT not in font.name
    }
    order = sorted(paths, key=lambda name: ("Sans" not in name, "Mono" in name, "SC" not in name))
    return [(name, paths[name]) for name in order]
