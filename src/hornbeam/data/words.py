"""Words that stand for a value, in lower case."""

# Missing only among numbers, dates or booleans: "NA" is also a region, and "None" a class.
MISSING = (
    *("na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "nat", "null", "(null)", r"\n"),
    *("none", "nil", "missing", "?", ".", "..", "...", "-", "--", "---", "–", "—"),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
TRUE = ("true", "yes", "t", "y", "1", "1.0")
FALSE = ("false", "no", "f", "n", "0", "0.0")
