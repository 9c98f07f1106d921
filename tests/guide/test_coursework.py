import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import GradientBoostingRegressor

SCRIPT = Path(__file__).parents[2] / "examples" / "coursework.py"
NAMES = "DT_entropy DT_regression GBM_l2 GBM_logistic GBM_regression clustering_1 clustering_2"


@pytest.fixture
def course(monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", [str(SCRIPT), *map(str, arguments)])
        runpy.run_path(str(SCRIPT), run_name="__main__")

    return run


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    for part in "train", "test":
        np.savetxt(tmp_path / f"svm-{part}.txt", rng.normal(size=(40, 3)))
        np.savetxt(tmp_path / f"krr-{part}.txt", rng.random((40, 2)))
    return tmp_path


def test_seven_figures_are_drawn(course, tmp_path):
    course("--out", tmp_path / "new")
    files = sorted((tmp_path / "new").iterdir())
    assert [each.name for each in files] == [f"{name}.pdf" for name in NAMES.split()]
    assert all(each.read_bytes().startswith(b"%PDF") for each in files)


def test_the_figures_show_the_files_rows_and_the_textbook_algorithm(folder):
    script = runpy.run_path(str(SCRIPT))
    figures = script["figures"](*script["read_tasks"](folder))
    plane, line = (np.loadtxt(folder / f"{name}-train.txt") for name in ("svm", "krr"))

    positives = figures["DT_entropy"].axes[0].collections[-1]
    assert_allclose(positives.get_offsets(), plane[plane[:, 2] > 0, :2])
    for axes, n in zip(figures["GBM_regression"].axes, [1, 5, 10, 20, 50, 100], strict=True):
        oracle = GradientBoostingRegressor(n_estimators=n, max_depth=2, init="zero")
        x, drawn = axes.lines[0].get_data()
        assert_allclose(drawn, oracle.fit(line[:, :1], line[:, 1]).predict(x[:, None]))
    losses = figures["clustering_2"].axes[0].lines[0].get_ydata()
    assert_allclose(losses[0], len(plane) * plane[:, :2].var(axis=0).sum())
    assert (np.diff(losses) < 0).all()


@pytest.mark.parametrize("text", [None, "1 2 3\n", "1 nan\n", "x y\n1 2\n"])
def test_a_bad_file_is_named_and_nothing_is_drawn(course, folder, capsys, text):
    path = folder / "krr-test.txt"
    path.write_text(text) if text else path.unlink()
    with pytest.raises(SystemExit, match="2"):
        course("--out", folder / "new", "--data", folder)
    assert str(path) in capsys.readouterr().err
    assert not (folder / "new").exists()
