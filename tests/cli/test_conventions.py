"""A model remembers how its training file spelled numbers and dates."""

from pathlib import Path

import pytest

from hornbeam.cli.matching import open_quietly
from hornbeam.cli.saved import has_target, open_model
from hornbeam.data.files import ReadOptions
from hornbeam.errors import ModelFileError
from hornbeam.store.file import reading_file, write_file

HEADER = "area\tday\trate\ty\n"
ROWS = [f"{n % 37 + 1}.111\t{n % 11 + 1}/4/2026\t0.5{n % 7}\t{n % 37}\n" for n in range(60)]
OPTIONS = "--decimal , --date-order dmy"
FIT = f"fit t.tsv --target y --model tree {OPTIONS}"


@pytest.fixture(autouse=True)
def _training_file(run):
    Path("t.tsv").write_text(HEADER + "".join(ROWS))


def first_row(content, is_streamed, **options):
    Path("new.tsv").write_text(content)
    model = open_model("t.hornbeam")
    reader = model if has_target(model) else model.encoding
    with open_quietly("new.tsv", ReadOptions(**options), reader, {}) as source:
        file, _ = next(source.blocks(1)) if is_streamed else source.read()
    return file.table[0][0].as_py(), file.table[1][0].as_py().month


@pytest.mark.parametrize("is_streamed", [False, True])
def test_only_what_a_new_file_leaves_in_doubt_follows_the_model(run, is_streamed):
    run(FIT)
    start = HEADER.upper() + "6.111\t3/4/2026\t0.5\t1\n"
    assert first_row(start, is_streamed) == (6111, 4)
    assert first_row(start + "6.5\t3/25/2026\t0.5\t1\n", is_streamed) == (6.111, 3)
    assert first_row(start, is_streamed, decimal=".", date_order="mdy") == (6.111, 3)
    others = "area\tday\trate\ty\tpaid\n6.111\t3/4/2026\t0.5\t1.5\t3/25/2026\n"
    assert first_row(others, is_streamed) == (6.111, 3)


def test_predict_and_evaluate_need_no_options(run):
    run(FIT)
    for verb in "predict", "evaluate":
        output, errors = run(f"{verb} t.hornbeam t.tsv")
        assert output == run(f"{verb} t.hornbeam t.tsv {OPTIONS}")[0]
        assert "follows the training file" in errors


def test_a_convention_that_the_training_file_showed_is_remembered(run):
    Path("t.tsv").write_text(HEADER + "".join(ROWS) + "2,5\t25/4/2026\t0.5\t1\n")
    run("fit t.tsv --target y --model tree")
    assert first_row(HEADER + ROWS[0], is_streamed=True) == (1111, 4)


@pytest.mark.parametrize("verb", ["cluster", "embed"])
def test_models_without_a_target_remember_too(run, verb):
    run(f"{verb} t.tsv {OPTIONS} --save t.hornbeam")
    assert first_row(HEADER + ROWS[0], is_streamed=True) == (1111, 4)


def test_an_unknown_convention_is_refused(run):
    run(FIT)
    with reading_file("t.hornbeam") as (header, arrays):
        write_file("odd.hornbeam", header | {"conventions": {"area": ";"}}, arrays)
    with pytest.raises(ModelFileError, match="conventions"):
        open_model("odd.hornbeam")
