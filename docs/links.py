"""A MkDocs hook: links that work in a checkout work in the built manual too.

A page links to any file of the repository by its relative path. A linked Markdown file outside
docs/ becomes a page, with the README as the front one, and any other file becomes a listing. Where
the text of a link to Python code is a name, such as `Booster.add_round`, it leads to that
definition. A file or a name that is gone is a warning, which fails the strict build.
"""

import ast
import os
import re
from collections import defaultdict
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import get_plugin_logger
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
LINK = re.compile(r"\[(?P<text>[^\[\]]*)\]\((?P<path>[\w./-]+)(?P<anchor>#[^)\s]*)?\)")
NAME = re.compile(r"`([\w.]+)(?<!\.py)`")
log = get_plugin_logger("links")


def is_listed(path: Path) -> bool:
    return path.suffix == ".py" or not (path.suffix == ".md" or path.is_relative_to(DOCS))


def place_in_site(path: Path) -> str:
    if is_listed(path):
        return f"source/{path.relative_to(ROOT).as_posix()}.md"
    if path == ROOT / "README.md":
        return "index.md"
    return path.relative_to(DOCS if path.is_relative_to(DOCS) else ROOT).as_posix()


def line_of(name: str, path: Path) -> int | None:
    node = ast.parse(path.read_bytes())
    for part in name.split("."):
        node = next((each for each in node.body if getattr(each, "name", None) == part), None)
        if node is None:
            return None
    return node.lineno


def relinked(page: Path, found: dict[Path, set[int]]) -> str:
    """The page with the site's links. Each linked file goes in `found`, with the lines named."""

    def rewrite(link: re.Match[str]) -> str:
        target, anchor = (page.parent / link["path"]).resolve(), link["anchor"] or ""
        if not (target.is_file() and target.is_relative_to(ROOT)):
            return link[0]  # MkDocs reports it, unless it is code that only looks like a link
        lines, name = found[target], NAME.fullmatch(link["text"])
        if name and target.suffix == ".py":
            if line := line_of(name[1], target):
                lines.add(line)
                anchor = f"#line-0-{line}"
            else:
                log.warning(
                    f"{page.name} links to {name[1]}, which {link['path']} does not define."
                )
        path = Path(os.path.relpath(place_in_site(target), Path(place_in_site(page)).parent))
        return f"[{link['text']}]({path.as_posix()}{anchor})"

    return LINK.sub(rewrite, page.read_text("utf-8"))


def listing(path: Path, lines: set[int]) -> str:
    language, marked = "python" if path.suffix == ".py" else "text", " ".join(map(str, lines))
    options = 'linenums="1"' + (f' hl_lines="{marked}"' if lines else "")
    return (
        "---\nsearch: {exclude: true}\nhide: [toc]\n---\n"
        f"# `{path.relative_to(ROOT).as_posix()}`\n\n"
        f"`````{language} {options}\n{path.read_text('utf-8')}\n`````\n"
    )


def on_files(files: Files, config: MkDocsConfig) -> None:
    pages: dict[Path, str] = {}
    found: dict[Path, set[int]] = defaultdict(set, {ROOT / "README.md": set()})
    for each in list(files.documentation_pages()):
        found[DOCS / each.src_uri] = set()
        files.remove(each)
    while waiting := [path for path in found if path.suffix == ".md" and path not in pages]:
        pages |= {path: relinked(path, found) for path in waiting}
    for path, text in pages.items():
        files.append(File.generated(config, place_in_site(path), content=text))
    for path in filter(is_listed, found):
        text, hidden = listing(path, found[path]), InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, place_in_site(path), content=text, inclusion=hidden))


def on_page_content(html: str, page: Page, **_: object) -> None:
    """MkDocs does not look for anchors in highlighted code."""
    page.present_anchor_ids.update(re.findall(r'id="(line-0-\d+)"', html))
