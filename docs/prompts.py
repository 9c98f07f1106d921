"""A MkDocs hook: a bare `>>>` example in a docstring is code, not a quotation three deep."""

import re
import textwrap

from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import event_priority

EXAMPLE = re.compile(r"^>>> .*(\n.+)*", re.MULTILINE)


class Indent(Preprocessor):
    def run(self, lines: list[str]) -> list[str]:
        text = EXAMPLE.sub(lambda found: textwrap.indent(found[0], "    "), "\n".join(lines))
        return text.split("\n")


class Prompts(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        md.preprocessors.register(Indent(md), "prompts", 10)  # after fenced code is set aside


@event_priority(50)  # before mkdocstrings copies the list
def on_config(config: MkDocsConfig) -> None:
    config.markdown_extensions.append(Prompts())
