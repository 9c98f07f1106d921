"""The manual's commands run, it is complete, and its links to code cannot go stale."""

import doctest
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import Abort

import hornbeam
from hornbeam.cli import main

ROOT = Path(__file__).parents[2]
SHELL_BLOCK = re.compile(r"```sh\n([^`]*)```(?:\s*```text\n(.*?)```)?", re.DOTALL)
INSTALLERS = "pip", "make"  # which would start this suite again, or need the network


@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md"])
def test_the_commands_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    for block, shown in SHELL_BLOCK.findall((ROOT / page).read_text("utf-8")):
        for line in block.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "hornbeam":
                monkeypatch.setattr(sys, "argv", [program, *arguments])
                with pytest.raises(SystemExit, match=r"^0$"):
                    main()
            elif program not in INSTALLERS:
                program = sys.executable if program == "python" else program
                subprocess.run([program, *arguments], check=True)
        printed, leeway = capfd.readouterr().out, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown or "...", printed, leeway), printed
    assert Path("prices.csv").read_text().count("\n") == 6


def test_the_api_pages_have_every_public_name():
    pages = "".join(each.read_text("utf-8") for each in ROOT.glob("docs/api/*.md"))
    assert set(hornbeam.__all__) <= set(re.findall(r"^::: \S+\.(\w+)$", pages, re.MULTILINE))


def test_the_script_draws_every_figure_of_the_guide(tmp_path):
    script = runpy.run_path(str(ROOT / "docs" / "guide" / "figures.py"))
    for name in script["FIGURES"]:
        script["save"](name, tmp_path)
    committed = {each.name for each in ROOT.glob("docs/guide/*.png")}
    assert {each.name for each in tmp_path.iterdir()} == committed


@pytest.fixture
def site_with(tmp_path):
    """Build a site whose one page has this link."""
    (tmp_path / "docs").mkdir()
    shutil.copy(ROOT / "docs" / "links.py", tmp_path / "docs")
    (tmp_path / "README.md").write_text("[Page](docs/page.md)")
    (tmp_path / "code.py").write_text("# <b>\nclass Tree:\n    def grow(self): ...\n")
    (tmp_path / "mkdocs.yml").write_text("site_name: test\nhooks: [docs/links.py]")
    extensions = ["pymdownx.superfences", {"pymdownx.highlight": {"line_spans": "line"}}]

    def site_with(link):
        (tmp_path / "docs" / "page.md").write_text(link)
        options = {"strict": True, "use_directory_urls": False, "markdown_extensions": extensions}
        build(load_config(str(tmp_path / "mkdocs.yml"), plugins=[], **options))
        return tmp_path / "site"

    return site_with


def test_a_link_to_a_name_leads_to_its_line(site_with):
    site = site_with("[`Tree.grow`](../code.py)")
    assert 'href="page.html">Page<' in (site / "index.html").read_text("utf-8")
    assert 'href="source/code.py.html#line-0-3"' in (site / "page.html").read_text("utf-8")
    listing = (site / "source" / "code.py.html").read_text("utf-8")
    assert re.search(r'id="line-0-3".*grow', listing)
    assert "# &lt;b&gt;" in listing


@pytest.mark.parametrize("link", ["[`Tree.prune`](../code.py)", "[the code](../gone.py)"])
def test_a_stale_link_fails_the_build(site_with, link):
    with pytest.raises(Abort, match="1 warnings"):
        site_with(link)
