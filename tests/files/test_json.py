import json
from datetime import datetime

import pytest

from hornbeam.errors import InputError

RECORDS = [{"a": 1, "b": "é", "c": "2026-03-04"}, {"b": None, "a": 2.5}]
TABLE = {"a": [1, 2.5], "b": ["é", None], "c": [datetime(2026, 3, 4), None]}
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAME = {
    "lines": LINES,
    "blank lines, a mark and CRLF": ("\n" + LINES.replace("\n", "\r\n \r\n")).encode("utf-8-sig"),
    "an array": json.dumps(RECORDS, indent=2),
    "numbers as text": LINES.replace("2.5", '"2.5"'),
    "empty text": LINES.replace("null", '""'),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_spellings_of_one_table(read, content):
    assert read(content).table.to_pydict() == TABLE


def test_objects_are_flattened_and_lists_are_text(read):
    table = read('{"a": {"b": 1, "c": {"d": true}}, "e": [1, "é"]}\n{"a": {"b": 2}}').table
    assert table.to_pydict() == {"a.b": [1, 2], "a.c.d": [True, None], "e": ['[1, "é"]', None]}


@pytest.mark.parametrize("size", [50, 1 << 20])
@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("2.5", 2.5),
        ("NaN", None),
        ('"n/a"', None),
        ('"1,234.5"', 1234.5),
        ("9007199254740993", 2**53 + 1),
        ("123456789012345678901", "123456789012345678901"),
    ],
)
def test_a_late_value_or_key_changes_no_earlier_one(read, chunk_bytes, size, last, expected):
    chunk_bytes(size)
    file = read('{"a": 1}\n' * 1100 + f'\n{{"a": {last}, "b": "x"}}\n')
    assert file.table["a"].to_pylist() == ["1" if isinstance(expected, str) else 1] * 1100 + [
        expected
    ]
    assert file.table["b"].to_pylist() == [None] * 1100 + ["x"]
    assert file.place(1100) == "line 1102"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES * 100 + '{"a": 1,}', "line 201 is not valid JSON"),
        (LINES * 100 + '{"a": 1} {"a": 2}\n\n', "line 201 is not valid JSON"),
        (LINES * 100 + "null\n", "line 201 is not an object"),
        ("// exported\n" + LINES, "line 1 is not valid JSON"),
        ('[{"a": 1},\n {"a": }]', "line 2 is not valid JSON"),
        ("[[1, 2], [3, 4]]", "line 1 is not an object"),
        ('{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}', "one object, and not rows"),
        (LINES + '{"a": ' + "[" * 100_000, "too deep"),
        ("{}\n{}\n", "no keys"),
        ("".join(f'{{"k{number}": 1}}\n' for number in range(5000)), "5,000 different keys"),
    ],
    ids=lambda text: text[-20:],
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)
