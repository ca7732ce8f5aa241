"""A Markdown extension that passes the macros' blocks of HTML through unread.

Markdown would parse each block twice, which is slow for tables, and would wrap one that is
indented, as in an admonition, in a paragraph.
"""

import re
from typing import Any

from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor

_BLOCK = re.compile(r'( *)(<(div|figure|aside) class="rl-[a-z]+"[^>]*>.*</\3>) *')


class _SetAside(Preprocessor):
    def run(self, lines: list[str]) -> list[str]:
        kept = []
        for line in lines:
            if block := _BLOCK.fullmatch(line):
                kept += ["", block[1] + self.md.htmlStash.store(block[2]), ""]
            else:
                kept.append(line)
        return kept


class _Blocks(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        # After fenced code (25) has been set aside, and before any HTML is parsed (21).
        md.preprocessors.register(_SetAside(md), "blocks", priority=22)


def makeExtension(**settings: Any) -> Extension:
    """The entry point that Markdown looks for."""
    return _Blocks(**settings)
