"""Numbers as people write them: 1,234.5 or 1.234,5 or (1 234 €) or 12%."""

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import count, matches, only_where, replace

_SIGN = r"[a-z]{0,2}\p{Sc}|usd|eur|gbp|chf|jpy|cny|inr|cad|aud"
_NAME = (
    "pln|sek|nok|dkk|isk|czk|huf|bgn|uah|brl|mxn|zar|nzd|sgd|hkd|krw|ils|aed|idr|thb|myr"
    "|zł|kč|[dns]?kr|sfr|rs|rp"
)
# KR12 and PHP 7 are codes: a name needs a gap to stand before a number, and some only follow one.
_BEFORE = rf"(?:{_SIGN}|(?:{_NAME})[.\p{{Zs}}]|fr\.)"
_AFTER = rf"(?:{_SIGN}|(?:{_NAME}|fr|ft|lei|ron|rub|try|tl|php|euros?|лв|руб|грн|元|円|원)\.?)"
_UNIT = rf"(?:{_AFTER}|%)"
_DASH = "[-−–—]"
# Excel's Accounting format writes zero as a dash beside the currency.
_ZERO = rf"^({_BEFORE})\p{{Zs}}*{_DASH}$|^{_DASH}\p{{Zs}}*({_AFTER})$"
_GROUPING = r"\p{Zs}'’"  # never a decimal mark
_ROUGHLY = rf"^[-+−(\p{{Zs}}]*(?:{_BEFORE}|%)?[-+−(\p{{Zs}}]*(?:[.,]?\d|inf|∞)|{_ZERO}"


def read_numbers(cells: pa.Array) -> dict[str, pa.Array]:
    """For each decimal mark, lower-case `cells` respelled plainly; null where they do not fit."""
    cells = only_where(matches(cells, _ROUGHLY), cells)
    if cells.null_count == len(cells):
        return {".": cells, ",": cells}
    percent = pc.match_substring(cells, "%")
    if count(matches(cells, r"[^-+\d.,e]|-$")):
        if count(matches(cells, rf"{_DASH}\D*$")):
            cells = replace(cells, _ZERO, "0")
            cells = replace(cells, rf"(\d[.,]){_DASH}{{1,2}}(\D*)$", r"\100\2")  # 12,- is 12,00
            cells = replace(cells, r"^([^-+−(]*)[-−](\p{Zs}\D+)?$", r"-\1\2")  # SAP's minus
        cells = replace(cells, rf"^([-+−(]?)\p{{Zs}}*(?:{_BEFORE}|%)\p{{Zs}}*", r"\1")
        cells = replace(cells, rf"\p{{Zs}}*{_UNIT}(\)?)$", r"\1")
        cells = replace(cells, r"^\((.*)\)$", r"-\1")  # an accountant's minus
        cells = pc.replace_substring(pc.replace_substring(cells, "−", "-"), "∞", "inf")
    if count(percent):  # shifting the exponent is exact, as dividing by 100 is not
        cells = pc.if_else(percent, replace(cells, "(.)$", r"\1e-2"), cells)
    return {".": _respelled(cells, ".", ","), ",": _respelled(cells, ",", ".")}


def _respelled(cells: pa.Array, decimal: str, thousands: str) -> pa.Array:
    gap = f"[{thousands}{_GROUPING}]"
    western, indian = rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+", r"[1-9]\d?(?:,\d\d)+,\d{3}"
    whole = rf"\d+|{western}" + (f"|{indian}" if thousands == "," else "")
    finite = rf"(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    cells = only_where(matches(cells, rf"^[-+]?(?:{finite}|inf|infinity)$"), cells)
    return pc.replace_substring(replace(cells, rf"^\+|{gap}", ""), ",", ".")


def units(cells: pa.Array) -> list[str]:
    """The percent and currency signs in use, with "" among them if some cell has none."""
    if not count(matches(cells, _UNIT)):
        return [""]
    return pc.unique(replace(cells, rf"^.*?({_UNIT}).*$|^.*$", r"\1")).drop_null().to_pylist()


def to_numbers(respelled: pa.Array) -> pa.Array | None:
    """Integers if all are, else floats; None for integers that are too long to keep exactly."""
    try:
        return respelled.cast(pa.float64() if count(matches(respelled, "[.ei]")) else pa.int64())
    except pa.ArrowInvalid:
        return None
