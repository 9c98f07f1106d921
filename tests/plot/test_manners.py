"""How the plots treat users' text, their Axes, matplotlib's settings and mistakes."""

import io
import subprocess
import sys
import warnings

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text
from samples import classifier, numbers, regressor
from sklearn.exceptions import NotFittedError
from tools import lacking

import hornbeam
from hornbeam import plot
from hornbeam.plot.text import abridged, width_of


def _plots_of(names):
    """Each kind of place for a name: bars, labels, legends, ticks and boxes."""
    X, y = numbers(200)
    X, y = pd.DataFrame(X[:, :2], columns=names), np.array(names)[(y > 0).astype(int)]
    model = hornbeam.DecisionTreeClassifier(max_depth=1).fit(X, y)
    yield plot.importance(model)
    yield plot.effect(model, X, names[0])
    yield plot.roc(model, X, y, label=names[0])
    yield plot.confusion(model, X, y)
    yield plot.tree(model)


def _draw(ax):
    with warnings.catch_warnings(action="error"):  # as of a missing glyph, or a collapsed layout
        ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return [each for each in ax.figure.findobj(Text) if each.get_text()]


def test_dollars_and_underscores_are_not_markup():
    for ax in _plots_of([r"_$\no{$", "$x$"]):  # as a formula, the first is an error
        assert any(r"_$\no{$" in each.get_text() for each in _draw(ax))


def test_control_characters_are_spelled_out_and_long_names_stay_inside():
    for ax in _plots_of(["a\x00\n\u202e" + "W" * 5000, "b"]):
        texts = [each for each in _draw(ax) if each.get_text().startswith("a")]
        assert texts
        for text in texts:
            assert text.get_text().isprintable()
            box = text.get_window_extent(dpi=ax.figure.dpi)
            assert 0 <= box.x0 < box.x1 <= ax.figure.bbox.width


def test_shortened_names_fit_and_keep_their_ends():
    for stem in "question about the service ", "顾客对于本店服务的满意程度评分", "\u0301" * 10**4:
        first, second = (abridged(stem * 3 + end, 12) for end in "12")
        assert first != second
        assert width_of(first) <= 12


@pytest.mark.parametrize("is_newly_installed", [False, True])
def test_chinese_has_glyphs(monkeypatch, is_newly_installed):
    def has_chinese(path):
        return "LastResort" not in path and font_manager.get_font(path).get_char_index(ord("价"))

    if not any(map(has_chinese, font_manager.findSystemFonts())):
        lacking("a font with Chinese characters")
    if is_newly_installed:  # and so not in the list that matplotlib keeps on disk
        fonts = font_manager.fontManager.ttflist
        own = [each for each in fonts if each.fname.startswith(matplotlib.get_data_path())]
        monkeypatch.setattr(font_manager.fontManager, "ttflist", own)
    for ax in _plots_of(["价格", "面积"]):
        assert any("价格" in each.get_text() for each in _draw(ax))


def test_a_plot_goes_on_the_axes_that_it_is_given():
    X, y = numbers(100)
    model, figure = regressor().fit(X, y), Figure()
    left, right = figure.subplots(1, 2)
    assert plot.learning_curve(model, ax=left) is left
    assert (len(left.lines), len(right.lines), len(figure.axes)) == (1, 0, 2)
    assert plot.importance(model, ax=right) is right
    assert (len(left.patches), len(right.patches)) == (0, 4)


def test_a_tree_shrinks_to_fit_small_axes():
    model = hornbeam.DecisionTreeRegressor().fit(*numbers(200))
    ax = plot.tree(model, ax=Figure(figsize=(4, 3)).add_subplot())
    _draw(ax)
    boxes = [each.get_window_extent(dpi=ax.figure.dpi) for each in ax.texts]
    assert max(box.count_overlaps(boxes) for box in boxes) == 1  # with itself


def test_matplotlib_is_left_as_it_was_and_pyplot_is_used_only_by_those_who_import_it():
    script = """
import sys, matplotlib, hornbeam
before = dict(dict.items(matplotlib.rcParams))
model = hornbeam.PCA(1).fit([[0, 1], [2, 5], [3, 4]])
hornbeam.plot.loadings(model)
assert dict(dict.items(matplotlib.rcParams)) == before and "matplotlib.pyplot" not in sys.modules
matplotlib.use("svg")
import matplotlib.pyplot as plt
assert hornbeam.plot.loadings(model).figure is plt.gcf() and plt.get_backend() == "svg"
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_mistakes_are_named():
    X, y = numbers(100)
    of_numbers, of_classes = regressor().fit(X, y), classifier().fit(X, y > 0)
    pca = hornbeam.PCA(2).fit(X)
    for call, message in [
        (lambda: plot.roc(of_numbers, X, y), "roc needs a classifier"),
        (lambda: plot.residuals(of_classes, X, y), "residuals needs a regressor"),
        (lambda: plot.roc(of_classes, X, y > 0, label="yes"), "the classes are False, True"),
        (lambda: plot.roc(of_classes, X, y > -99), "rows that are not"),
        (lambda: plot.effect(of_numbers, X, "price"), "the columns are 'x0'"),
        (lambda: plot.effect(of_numbers, X, 0, label=1), "a regressor has none"),
        (lambda: plot.effect(of_numbers, X + np.inf, 0), "no value of 'x0'"),
        (lambda: plot.tree(of_numbers), "needs a decision tree"),
        (lambda: plot.coefficients(of_numbers), "needs a linear model"),
        (lambda: plot.importance(pca), "needs a classifier or regressor"),
        (lambda: plot.inertia(hornbeam.KMeans(2).fit(X)), "n_clusters='auto'"),
        (lambda: plot.embedding(pca, X, color=[1, 2]), "2 values for 100 rows"),
        (lambda: plot.comparison({"a": of_numbers, "b": of_classes}, X, y > 0), "same classes"),
    ]:
        with pytest.raises(hornbeam.InputError, match=message):
            call()
    with pytest.raises(NotFittedError):
        plot.learning_curve(regressor())
