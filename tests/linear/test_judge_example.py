import io
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine

pytestmark = pytest.mark.filterwarnings("error")
MAIN = runpy.run_path(Path(__file__).parents[2] / "examples" / "judge.py")["main"]


@pytest.fixture
def judge(monkeypatch, capsys):
    def run(text):
        monkeypatch.setattr("sys.stdin", io.StringIO(text))
        return MAIN(), *capsys.readouterr()

    return run


def test_it_tells_one_cultivar_of_wine_from_the_others(judge):
    X, cultivar = load_wine(return_X_y=True)
    table = np.column_stack([X, cultivar == 0])
    rows = [*table[::2], *X[1::2]]
    status, out, _ = judge("89 89 13\n" + "\n".join(" ".join(map(str, row)) for row in rows))
    assert status == 0
    assert np.mean(np.array(out.split(), int) == table[1::2, -1]) >= 0.95


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 2 1\n1 0\n3 1\n0\n4\n", "0\n1\n"),
        ("2 1 1\n1 1\n3 1\n0\n", "1\n"),
        ("1 1 1\n1 0\n5\n", "0\n"),
        ("2 2 2\r\n7 1 0\r\n\r\n7\t3 1\r\n7 4\r\n9 0", "1\n0\n"),
        ("2 0 1\n1 0\n3 1\n", ""),
    ],
)
def test_small_cases(judge, text, expected):
    assert judge(text) == (0, expected, "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: expected the three counts"),
        ("2 1.5 1\n", "line 1: the counts"),
        ("0 1 1\n", "line 1: the counts"),
        ("2 1 1\n1 0\n", "line 3: expected 1 feature(s) and a label, but found the end"),
        ("2 1 1\n1 0\n\n3\n", "line 4: expected 1 feature(s) and a label, but found 1"),
        ("2 1 1\n1 0\nx 1\n", "line 3: 'x' is not a number"),
        ("2 1 1\n1 0\n2 1\nnan\n", "line 4: 'nan' is not a finite"),
        ("2 1 1\n1 2\n", "line 2: the label"),
        ("2 1 1\n1 0\n2 1\n3\n4\n", "line 5: there are more"),
    ],
)
def test_malformed_input_is_named_by_its_line(judge, text, message):
    status, out, error = judge(text)
    assert (status, out) == (2, "")
    assert error.startswith(message)
