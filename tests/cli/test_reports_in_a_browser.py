"""Reports as Chromium shows them, from a table whose names are as awkward as can be."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from tools import lacking

from hornbeam.plot import fonts

SCRIPT, CHINESE = "<script>alert(1)</script>", "顾客的年龄"
LONG = "</svg><img src=x>$x$\x07" + "W" * 3000
PHONE, DESKTOP = 360, 1280
_OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
# For each text on show in a plot: its size on the screen, and how far it sticks out of its card.
_PLOT_TEXTS = """() => [...document.querySelectorAll('svg text')].flatMap(text => {
    const box = text.getBoundingClientRect(), card = text.closest('figure').getBoundingClientRect();
    const scale = text.ownerSVGElement.getScreenCTM()?.a;
    return box.width ? [{
        words: text.textContent,
        size: parseFloat(getComputedStyle(text).fontSize) * scale,
        out: Math.max(card.left - box.left, box.right - card.right),
    }] : [];
})"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        lacking("chromium, in which reports are tested")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE.split())
        yield browser
        browser.close()


@pytest.fixture
def table(run, monkeypatch):
    # The page must not depend on the fonts of the machine that writes it.
    monkeypatch.setattr(fonts, "_installed_fonts", list)
    rng = np.random.default_rng(0)
    first, second, level = rng.normal(size=400), rng.normal(size=400), rng.integers(2, size=400)
    is_high = first + second + 2 * level + rng.normal(0, 0.7, 400) > 1.5
    columns = {SCRIPT: first, CHINESE: second, LONG: np.array([SCRIPT, LONG])[level]}
    pd.DataFrame(columns | {"<script>": np.where(is_high, SCRIPT, LONG)}).to_parquet("<b>.parquet")


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    "command",
    [
        "fit --target <script> --model tree --set max_depth=4",
        "compare --target <script> --model tree --model adaboost",
        "cluster -k 3",
        "embed --keep <script>",
    ],
)
def test_a_report_stands_alone_fits_a_phone_and_keeps_names_as_text(browser, run, command):
    with warnings.catch_warnings(action="error", category=UserWarning):  # as of a missing glyph
        run(f"{command} <b>.parquet --report r.html")
    address, page = Path("r.html").resolve().as_uri(), browser.new_page(offline=True)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in "console", "pageerror", "dialog":
        page.on(event, complaints.append)
    page.goto(address)

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.locator("script, img").count() == 0
    assert "<b>.parquet" in page.inner_text("header")
    assert "<script>" in page.inner_text("header")
    assert page.locator("figure").count() == page.locator("figcaption:not(:empty)").count() > 1
    for width in PHONE, 820, DESKTOP:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        texts = page.evaluate(_PLOT_TEXTS)
        assert [each for each in texts if each["size"] < 9.5 or each["out"] > 0] == []
        if not command.startswith("compare"):
            for name in SCRIPT[:8], CHINESE:
                assert any(name in each["words"] for each in texts)
    assert complaints == []
    page.close()
